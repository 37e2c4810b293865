/// An array of anything.
protocol ListValue {
  init()
  var count: Int { get }
  func joined<Value>(with other: Value?) -> Value?
}

extension Array: ListValue {
  func joined<Value>(with other: Value?) -> Value? { self + (other as? Self ?? []) as? Value }
}

/// What an empty body means for a type, if it can do without one.
func vacantValue<Value>(of type: Value.Type) -> Value? {
  if let list = type as? any ListValue.Type { return list.init() as? Value }
  if let optional = type as? any ExpressibleByNilLiteral.Type { return optional.init(nilLiteral: ()) as? Value }
  return () as? Value
}

/// An array of models, seen without its type.
protocol ModelList {
  static var elementType: any Mappable.Type { get }
  var models: [any Mappable] { get }
}

extension Array: ModelList where Element: Mappable {
  static var elementType: any Mappable.Type { Element.self }
  var models: [any Mappable] { map { $0 } }
}
