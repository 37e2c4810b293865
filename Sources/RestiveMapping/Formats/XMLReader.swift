import Foundation

#if canImport(FoundationXML)
  import FoundationXML
#endif

/// Reads XML into the shape that ``PayloadFormat/xml`` describes.
final class XMLReader: NSObject, XMLParserDelegate {
  private struct Element {
    var order: [String] = []
    var children: [String: [JSONValue]] = [:]
    var text: String = ""
    var isNil: Bool = false

    mutating func add(_ value: JSONValue, as name: String) {
      if children[name] == nil { order.append(name) }
      children[name, default: []].append(value)
    }

    var value: JSONValue {
      if isNil { return .null }
      let text = text.trimmingCharacters(in: .whitespacesAndNewlines)
      guard !order.isEmpty else { return JSONValue(text) }
      let members = order.map { name in (name, children[name].map { $0.count == 1 ? $0[0] : JSONValue($0) } ?? .null) }
      return JSONValue(members: members + (text.isEmpty ? [] : [("text", JSONValue(text))]))
    }
  }

  /// The document, and the elements that are open in it.
  private var open: [Element] = [Element()]
  private var refusal: MappingError?

  static func value(from data: Data, as type: MediaType) throws -> JSONValue {
    // The header's charset outranks the document's own declaration (RFC 7303).
    var data = data
    if type.charset != nil {
      let text = try type.text(from: data)
      let declarationEnd = text.hasPrefix("<?xml ") ? text.range(of: "?>")?.upperBound : nil
      data = Data(text[(declarationEnd ?? text.startIndex)...].utf8)
    }
    guard data.range(of: Data("<!ENTITY".utf8)) == nil else {
      throw MappingError(.malformed, "The XML declares entities, which are never expanded. Send it without them.")
    }
    let (parser, reader) = (XMLParser(data: data), XMLReader())
    parser.shouldResolveExternalEntities = false
    parser.delegate = reader
    let isValid = parser.parse() && parser.parserError == nil && reader.open.count == 1 && !reader.open[0].order.isEmpty
    if let refusal = reader.refusal { throw refusal }
    guard isValid else {
      throw MappingError(
        .malformed, "Not valid XML at line \(parser.lineNumber), column \(parser.columnNumber).",
        underlying: parser.parserError)
    }
    return reader.open[0].value
  }

  func parser(
    _ parser: XMLParser, didStartElement name: String, namespaceURI: String?, qualifiedName: String?,
    attributes: [String: String]
  ) {
    guard open.count <= MappingError.depthLimit else {
      refusal = .tooDeep
      return parser.abortParsing()
    }
    var element = Element(isNil: attributes["xsi:nil"] == "true")
    for (name, value) in attributes.sorted(by: <) where name != "xmlns" && !name.hasPrefix("xmlns:") {
      element.add(JSONValue(value), as: name)
    }
    open.append(element)
  }

  func parser(_ parser: XMLParser, didEndElement name: String, namespaceURI: String?, qualifiedName: String?) {
    guard open.count > 1 else { return }
    let value = open.removeLast().value
    open[open.count - 1].add(value, as: name)
  }

  func parser(_ parser: XMLParser, foundCharacters text: String) {
    open[open.count - 1].text += text
  }

  func parser(_ parser: XMLParser, foundCDATA block: Data) {
    open[open.count - 1].text += String(decoding: block, as: UTF8.self)
  }
}
