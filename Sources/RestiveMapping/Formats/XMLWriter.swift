import Foundation

/// Writes an object with one key as an XML document of nested elements. A list repeats its element.
enum XMLWriter {
  static func data(_ value: JSONValue) throws -> Data {
    guard let members = value.members, members.count == 1, members[0].value.array == nil else {
      throw MappingError(.unencodable, "XML needs one root element. Give the request descriptor a root key path.")
    }
    var text = #"<?xml version="1.0" encoding="UTF-8"?>"#
    try write(members[0].value, as: members[0].key, to: &text)
    return Data(text.utf8)
  }

  private static func write(_ value: JSONValue, as name: String, to text: inout String) throws {
    guard let first = name.first, first.isLetter || first == "_",
      name.allSatisfy({ $0.isLetter || $0.isNumber || "_-.:".contains($0) })
    else { throw MappingError(.unencodable, "\"\(name)\" cannot name an XML element. Map it to another key.") }

    if let elements = value.array {
      for element in elements { try write(element, as: name, to: &text) }
    } else if value.isNull {
      text += #"<\#(name) xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:nil="true"/>"#
    } else {
      text += "<\(name)>"
      for (key, value) in value.members ?? [] { try write(value, as: key, to: &text) }
      for scalar in (value.scalarText ?? "").unicodeScalars {
        switch scalar {
        case "<", ">", "&", "\r": text += "&#\(scalar.value);"
        case "\t", "\n", " "..."\u{FFFD}", "\u{10000}"...: text.unicodeScalars.append(scalar)
        default: throw MappingError(.unencodable, "XML cannot hold a control character. Remove it.", path: name)
        }
      }
      text += "</\(name)>"
    }
  }
}
