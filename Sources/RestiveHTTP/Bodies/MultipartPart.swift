import Foundation
import RestiveMapping

/// One part of a `multipart/form-data` body (RFC 7578).
public struct MultipartPart: Sendable {
  struct Single: Sendable, Hashable, Codable {
    var source: BodySource
    var name: String
    var fileName: String?
    var mimeType: String?
  }

  enum Content: Sendable {
    case single(Single)
    case fields(Parameters)
  }

  let content: Content

  /// A file, streamed from disk. Its name and type come from the URL unless given.
  public static func file(_ file: URL, name: String, fileName: String? = nil, mimeType: String? = nil) -> Self {
    attachment(.file(file), name: name, fileName: fileName ?? file.lastPathComponent, mimeType: mimeType)
  }

  /// Bytes, sent as a file. Their type comes from the file name unless given.
  public static func data(_ data: Data, name: String, fileName: String, mimeType: String? = nil) -> Self {
    attachment(.data(data), name: name, fileName: fileName, mimeType: mimeType)
  }

  /// A text field, in UTF-8.
  public static func text(_ text: String, name: String, mimeType: String? = nil) -> Self {
    Self(content: .single(Single(source: .data(Data(text.utf8)), name: name, mimeType: mimeType)))
  }

  /// A text field for each parameter, named as in a form: `owner[name]`, `tags[]`.
  public static func fields(_ parameters: Parameters) -> Self { Self(content: .fields(parameters)) }

  private static func attachment(_ source: BodySource, name: String, fileName: String, mimeType: String?) -> Self {
    let type = mimeType ?? FileTypes.mimeType(of: fileName)
    return Self(content: .single(Single(source: source, name: name, fileName: fileName, mimeType: type)))
  }

  static func sources(of parts: [MultipartPart], boundary: String, style: URLFormStyle) throws -> [BodySource] {
    var sources: [BodySource] = []
    for part in try parts.flatMap({ try $0.singles(style: style) }) {
      var head = "--\(boundary)\r\nContent-Disposition: form-data; name=\(quoted(part.name))"
      if let fileName = part.fileName { head += "; filename=\(quoted(fileName))" }
      if let type = part.mimeType {
        guard !type.utf8.contains(where: { $0 < 32 }) else {
          throw AbsoluteURL.Refusal(
            code: .invalidRequest, reason: "The type of the part \(quoted(part.name)) holds a line break. Remove it.")
        }
        head += "\r\nContent-Type: \(type)"
      }
      sources += [.data(Data("\(head)\r\n\r\n".utf8)), part.source, .data(Data("\r\n".utf8))]
    }
    return sources + [.data(Data("--\(boundary)--\r\n".utf8))]
  }

  private func singles(style: URLFormStyle) throws -> [Single] {
    switch content {
    case .single(let single): [single]
    case .fields(let fields):
      try style.pairs(of: fields.json()).map { Single(source: .data(Data($0.value.utf8)), name: $0.name) }
    }
  }

  /// Escapes as browsers do. A backslash is doubled, or parsers would take it to escape the closing quote.
  private static func quoted(_ name: String) -> String {
    let escapes: [Unicode.Scalar: String] = ["\"": "%22", "\r": "%0D", "\n": "%0A", "\0": "%00", "\\": "\\\\"]
    return "\"" + name.unicodeScalars.map { escapes[$0] ?? String($0) }.joined() + "\""
  }
}
