import Foundation

/// Spells the values that the store keeps elsewhere, such as entities, when they are nested in a plain value.
package protocol StoredLinkCoder: AnyObject {
  func claims(_ type: Any.Type) -> Bool
  func encode(_ value: Any) throws -> JSONValue
  func decode(_ type: Any.Type, from value: JSONValue) throws -> Any
}

/// The JSON text of nested values on disk. This spelling is part of the file format, and must not change.
///
/// It goes by Codable alone, whatever the mappings say. A date is its seconds since 2001, data is Base64, and a
/// number that is not finite is the text `nan`, `inf` or `-inf`. Sets and dictionaries are sorted, so equal values
/// give equal text.
package final class StoredJSON {
  private let rules: Rules
  private let writing: WritingPass
  private var reading: MappingPass?

  /// `links` is not retained.
  package init(links: (any StoredLinkCoder)?) {
    rules = Rules(links: links)
    writing = WritingPass(storage: rules)
  }

  package func encode<Value: Encodable>(_ value: Value) throws -> String {
    try writing.write(value).description
  }

  package func decode<Value: Decodable>(_ type: Value.Type, from bytes: UnsafeRawBufferPointer) throws -> Value {
    let document = try JSONDocument(parsing: bytes)
    // A pass is reused only if nothing else holds it: neither a call further up, nor a decoder that a value kept.
    if !isKnownUniquelyReferenced(&reading) { reading = nil }
    let pass = reading ?? MappingPass(document, readers: ReaderCache(storage: rules))
    reading = pass
    pass.load(document)
    pass.foreignFailure = nil
    return try pass.readers.reader(for: type, .standard).read(0, pass)
  }

  /// A copy of `model` with another value for one Codable key, if such a value can be made up.
  static func variant<Model>(of model: Model, differingIn key: String) -> Model? {
    let rules = Rules(links: nil)
    guard var object = try? WritingPass(storage: rules).write(model) else { return nil }
    let candidates: [JSONValue] = [1, 2, JSONValue(UUID().uuidString)]
    let present = object[key]?.scalarText
    for candidate in candidates where candidate.scalarText != present {
      object[key] = candidate
      guard let document = try? JSONDocument(object) else { continue }
      let pass = MappingPass(document, readers: ReaderCache(storage: rules))
      if let variant = try? pass.readers.reader(for: Model.self, .standard).read(0, pass) { return variant }
    }
    return nil
  }

  /// Where the stored spelling differs from the wire's.
  struct Rules {
    weak var links: (any StoredLinkCoder)?

    func reader<Value>(for type: Value.Type) -> ValueReader<Value>? {
      if links?.claims(type) == true {
        return ClosureReader(isScalar: false) { node, pass in
          do {
            guard let value = try links?.decode(type, from: pass.tape.value(at: node)) as? Value else {
              throw pass.mismatch("a link to \(type)", at: node)
            }
            return value
          } catch let error where !(error is MappingError) {
            pass.foreignFailure = error
            throw error
          }
        }
      }
      let reader: AnyObject? =
        switch type {
        case is Date.Type: Self.numberReader { Date(timeIntervalSinceReferenceDate: $0) }
        case is Double.Type: Self.numberReader { (value: Double) in value }
        case is Float.Type: Self.numberReader { (value: Float) in value }
        case is Decimal.Type:
          ClosureReader { $1.tape.text($0) == "nan" ? Decimal.nan : try $1.scalar(Decimal.self, at: $0) }
        default: nil
        }
      return reader as? ValueReader<Value>
    }

    func writer<Value>(for type: Value.Type) -> ValueWriter<Value>? {
      if links?.claims(type) == true { return ValueWriter { value, _ in try links?.encode(value) ?? .null } }
      guard type == Date.self || type == Double.self || type == Float.self || type == Decimal.self else { return nil }
      return ValueWriter { value, _ in
        let number = (value as? Date)?.timeIntervalSinceReferenceDate ?? value as Any
        return (number as? any WireScalar)?.wireValue ?? JSONValue("\(number)".lowercased())
      }
    }

    private static func numberReader<Number: WireScalar & LosslessStringConvertible, Value>(
      _ convert: @escaping (Number) -> Value
    ) -> ValueReader<Value> {
      ClosureReader { node, pass in
        let spelled = pass.tape[node].isText ? Number(pass.tape.text(node)) : nil
        return convert(try spelled ?? pass.scalar(Number.self, at: node))
      }
    }
  }
}
