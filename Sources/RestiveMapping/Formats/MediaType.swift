import Foundation

/// The value of a `Content-Type` header, such as `application/json; charset=utf-8`.
///
/// Two media types are equal when their essences are; parameters and letter case play no part.
public struct MediaType: Sendable, Hashable, Codable, ExpressibleByStringLiteral, CustomStringConvertible {
  /// The type as it was written, with its parameters.
  public let description: String
  /// The type and subtype in lower case, such as `application/json`.
  public let essence: String

  /// `application/json`
  public static let json: MediaType = "application/json"
  /// `application/x-www-form-urlencoded`
  public static let form: MediaType = "application/x-www-form-urlencoded"
  /// `application/xml`
  public static let xml: MediaType = "application/xml"
  /// `application/x-plist`
  public static let propertyList: MediaType = "application/x-plist"

  /// Reads the value of a `Content-Type` header.
  public init(_ contentType: String) {
    description = contentType
    essence = Self.token(contentType.utf8.prefix { $0 != UInt8(ascii: ";") })
  }

  /// Reads the value of a `Content-Type` header.
  public init(stringLiteral value: String) { self.init(value) }

  /// Reads a string.
  public init(from decoder: any Decoder) throws { self.init(try String(from: decoder)) }

  /// Writes the type as a string.
  public func encode(to encoder: any Encoder) throws { try description.encode(to: encoder) }

  /// Compares essences.
  public static func == (left: MediaType, right: MediaType) -> Bool { left.essence == right.essence }

  /// Hashes the essence.
  public func hash(into hasher: inout Hasher) { hasher.combine(essence) }

  /// The `charset` parameter in lower case.
  public var charset: String? {
    guard description.utf8.count > essence.utf8.count else { return nil }
    for parameter in description.utf8.split(separator: UInt8(ascii: ";")).dropFirst() {
      let parts = parameter.split(separator: UInt8(ascii: "="), maxSplits: 1)
      if parts.count == 2, Self.token(parts[0]) == "charset" { return Self.token(parts[1]) }
    }
    return nil
  }

  /// Whether this is JSON, or a type built on it such as `application/problem+json`.
  public var isJSON: Bool { essence == "application/json" || essence == "text/json" || essence.hasSuffix("+json") }

  /// The text that `data` spells in this type's charset, or in UTF-8 if it names none.
  ///
  /// A byte order mark outranks the charset, and is left out.
  ///
  /// - Throws: ``MappingError`` if the charset is unknown, or the bytes are not valid in it.
  public func text(from data: Data) throws -> String {
    guard let text = String(data: data, encoding: try Self.markedEncoding(of: data) ?? encoding) else {
      throw MappingError(
        .malformed, "The bytes are not valid \(charset ?? "utf-8"). Have the server name the right charset.")
    }
    return text.unicodeScalars.first == "\u{FEFF}" ? String(text.unicodeScalars.dropFirst()) : text
  }

  /// The encoding that a byte order mark announces.
  static func markedEncoding(of data: Data) -> String.Encoding? {
    guard data.withUnsafeBytes({ $0.first ?? 0 }) >= 0xEF else { return nil }
    if data.starts(with: [0xEF, 0xBB, 0xBF]) { return .utf8 }
    if data.starts(with: [0xFF, 0xFE, 0, 0]) { return .utf32LittleEndian }
    return data.starts(with: [0xFF, 0xFE])
      ? .utf16LittleEndian : data.starts(with: [0xFE, 0xFF]) ? .utf16BigEndian : nil
  }

  var encoding: String.Encoding {
    get throws {
      guard let charset, !charset.isEmpty, charset != "utf-8" else { return .utf8 }
      guard let encoding = String.Encoding(charset: charset) else {
        throw MappingError(.unsupportedFormat, "The charset \(charset) is not supported. Ask the server for UTF-8.")
      }
      return encoding
    }
  }

  /// Lower case, without spaces and quotes.
  private static func token(_ bytes: Substring.UTF8View) -> String {
    if bytes.allSatisfy({ $0 > .quote && (!$0.isLetter || $0 & 0x20 != 0) }) { return String(Substring(bytes)) }
    return String(
      decoding: bytes.filter { $0 > .space && $0 != .quote }.map { $0.isLetter ? $0 | 0x20 : $0 }, as: UTF8.self)
  }
}
