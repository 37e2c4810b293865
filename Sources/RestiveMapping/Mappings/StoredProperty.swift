/// A property that is reached by its offset where it has one, which is many times faster than by its key path.
///
/// Pointer invariant: `MemoryLayout` gives an offset only for a `Value` that is stored inline in every `Model`, with
/// no observers.
struct StoredProperty<Model, Value> {
  private let keyPath: WritableKeyPath<Model, Value>
  let offset: Int?

  init(_ keyPath: WritableKeyPath<Model, Value>) {
    self.keyPath = keyPath
    offset = MemoryLayout<Model>.offset(of: keyPath)
  }

  @inline(__always)
  func value(in model: Model) -> Value {
    guard let offset else { return model[keyPath: keyPath] }
    return withUnsafePointer(to: model) { (UnsafeRawPointer($0) + offset).assumingMemoryBound(to: Value.self).pointee }
  }

  @inline(__always)
  func set(_ value: Value, in model: inout Model) {
    guard let offset else {
      model[keyPath: keyPath] = value
      return
    }
    withUnsafeMutablePointer(to: &model) {
      (UnsafeMutableRawPointer($0) + offset).assumingMemoryBound(to: Value.self).pointee = value
    }
  }
}
