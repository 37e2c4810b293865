/// What a body gave: the value that was asked for, if it had one, and all that was mapped.
struct Reading<Value: Sendable>: Sendable {
  var value: Value?
  var result: MappingResult = MappingResult()
}

/// Decides which descriptors read a response, and reads it with them. `Void` asks for no type in particular.
struct ReadingPlan<Value: Sendable>: Sendable {
  private let context: CallContext
  private let response: RESTResponse
  private let target: Value?
  private let descriptors: [ResponseDescriptor]
  /// Whether the type has descriptors anywhere, so that its own mapping does not stand in.
  private let isDescribed: Bool

  init(_ context: CallContext, _ response: RESTResponse, target: Value?) {
    self.context = context
    self.response = response
    self.target = target
    isDescribed =
      context.api.describedTypes.contains(ObjectIdentifier(Value.self))
      || context.options.descriptors.contains { $0.serves(Value.self) }
    let matching = context.descriptors(for: response, errors: false)
    // A descriptor of another type that names no path may be meant for other responses. It joins in only at a key
    // path that no third type claims, and so never reads one type's objects as another's.
    descriptors = matching.filter { descriptor in
      descriptor.serves(Value.self) || descriptor.path != nil
        || ((descriptor.keyPath != nil || Value.self == Void.self)
          && !matching.contains { $0.type != descriptor.type && $0.keyPath == descriptor.keyPath })
    }
  }

  /// Whether nothing would be read, so that the body need not even be parsed.
  var isEmpty: Bool { Value.self == Void.self && descriptors.isEmpty }

  /// The key paths where the value asked for is found; "" is the whole body.
  func valuePaths(in document: JSONDocument) -> [String] {
    guard isDescribed else { return [""] }
    return applicable(in: document).filter { $0.serves(Value.self) }.map { $0.keyPath ?? "" }
  }

  func read(_ document: JSONDocument, in pass: MappingPass) throws -> Reading<Value> {
    var reading = Reading<Value>()
    let applicable = applicable(in: document)
    for descriptor in descriptors {
      guard applicable.contains(where: { $0.type == descriptor.type && $0.keyPath == descriptor.keyPath }) else {
        // Only so that an observer hears of the miss.
        if descriptor.keyPath != nil, try pass.outline(at: descriptor.keyPath) == .absent {
          _ = try? descriptor.value(in: pass)
        }
        continue
      }
      guard
        !reading.result.entries.contains(where: {
          $0.descriptor?.type == descriptor.type && $0.descriptor?.keyPath == descriptor.keyPath
        })
      else { continue }
      let value: (any Sendable)?
      if descriptor.serves(Value.self), reading.value == nil || Value.self is any ListValue.Type {
        let part = try descriptor.value(as: Value.self, onto: target, in: pass)
        reading.value = (reading.value as? any ListValue)?.joined(with: part) ?? part
        value = part
      } else {
        value = try descriptor.value(in: pass)
      }
      if let value { reading.result.entries.append(MappingResult.Entry(descriptor: descriptor, value: value)) }
    }
    guard reading.value == nil, Value.self != Void.self else { return reading }

    // A reply that is wholly of another type leaves the target alone.
    if target != nil, reading.result.entries.contains(where: { $0.keyPath.isEmpty }) { return reading }
    guard !isDescribed else { throw noMatch }
    reading.value = try pass.read(Mapping<Value>.byType, at: nil, onto: target)
    if let value = reading.value { reading.result.entries.append(MappingResult.Entry(descriptor: nil, value: value)) }
    return reading
  }

  /// The descriptors that find something. A type is read from the whole body or from key paths, never from both.
  private func applicable(in document: JSONDocument) -> [ResponseDescriptor] {
    descriptors.reduce(into: []) { chosen, descriptor in
      let overlaps = chosen.contains {
        $0.type == descriptor.type
          && ($0.keyPath == nil || descriptor.keyPath == nil || $0.keyPath == descriptor.keyPath)
      }
      if !overlaps, descriptor.keyPath.map(document.has) ?? true { chosen.append(descriptor) }
    }
  }

  private var noMatch: MappingError {
    let own = context.options.descriptors.filter { $0.serves(Value.self) }
    let candidates = own.isEmpty ? context.api.responseDescriptors.filter { $0.serves(Value.self) } : own
    let reasons = candidates.map { descriptor in
      let reason =
        if let method = descriptor.method, method != response.request.method {
          "the method is \(response.request.method), not \(method)"
        } else if let path = descriptor.path,
          URLMatcher(path, base: context.client.base).match(response.request.location) == nil
        {
          "the path does not match"
        } else if !descriptor.statuses.contains(response.status) {
          "the status \(response.status) is not one of its own"
        } else {
          "the body has no key path \"\(descriptor.keyPath ?? "")\""
        }
      return "\n- \(descriptor): \(reason)"
    }
    let type = candidates.first.map { "\($0.type)" } ?? "\(Value.self)"
    return MappingError(
      .noMatch,
      "No response descriptor for \(type) matches. Correct one, or add ResponseDescriptor(\(type).self) to read "
        + "the whole body.\(reasons.joined())")
  }
}

extension JSONDocument {
  /// The number of values at a key path: those of a list, or one.
  func count(at keyPath: String) -> Int {
    (try? value(at: keyPath.isEmpty ? "@count" : "\(keyPath).@count"))?.int ?? 0
  }

  /// A key path through a list collects from its elements, and is there only if one of them has it.
  fileprivate func has(_ keyPath: String) -> Bool {
    guard (try? outline(at: keyPath)) ?? .absent != .absent else { return false }
    let parent = keyPath.split(separator: ".").dropLast().joined(separator: ".")
    return count(at: keyPath) > 0 || (try? outline(at: parent)) != .list || count(at: parent) == 0
  }

  func outline(at keyPath: String) throws -> MappingPass.Outline {
    try MappingJob(self, options: MappingOptions()) { _ in }.makePass(resolver: nil).outline(at: keyPath)
  }
}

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
