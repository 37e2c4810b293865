import Foundation

/// What a body gave: the value that was asked for, if it had one, and all that was mapped.
struct Reading<Value: Sendable>: Sendable {
  var value: Value?
  var result: MappingResult = MappingResult()
}

/// Decides which descriptors read a response, and reads it with them. `Void` asks for no type in particular.
final class ReadingPlan<Value: Sendable>: Sendable {
  /// `nil` if the body is empty, or nothing wants it.
  let document: JSONDocument?
  let delivery: Delivery
  let target: Value?
  private let descriptors: [ResponseDescriptor]
  /// The descriptors that find something in the body.
  private let applicable: [ResponseDescriptor]
  /// Whether the type has descriptors anywhere, so that its own mapping does not stand in.
  private let isDescribed: Bool

  init(_ delivery: Delivery, target: Value?) throws {
    let context = delivery.context
    self.delivery = delivery
    self.target = target
    isDescribed =
      context.api.describedTypes.contains(ObjectIdentifier(Value.self))
      || context.options.descriptors.contains { $0.serves(Value.self) }
    let matching = context.descriptors(for: delivery.response, errors: false)
    // A descriptor of another type that names no path may be meant for other responses. It joins in only at a key
    // path that no third type claims, and so never reads one type's objects as another's.
    descriptors = matching.filter { descriptor in
      descriptor.serves(Value.self) || descriptor.path != nil
        || ((descriptor.keyPath != nil || Value.self == Void.self)
          && !matching.contains { $0.type != descriptor.type && $0.keyPath == descriptor.keyPath })
    }
    let isWanted = Value.self != Void.self || !descriptors.isEmpty
    let isRead = isWanted && !Self.isVacant(delivery, hasTarget: target != nil)
    document = isRead ? try context.document(of: delivery.response) : nil
    applicable = Self.applicable(descriptors, in: document)
  }

  /// The key paths where the value asked for is found; "" is the whole body.
  var valuePaths: [String] { isDescribed ? applicable.filter { $0.serves(Value.self) }.map { $0.keyPath ?? "" } : [""] }

  func read(in pass: MappingPass) throws -> Reading<Value> {
    var reading = Reading<Value>()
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
    reading.value = try pass.read(Value.self, onto: target)
    if let value = reading.value { reading.result.entries.append(MappingResult.Entry(descriptor: nil, value: value)) }
    return reading
  }

  /// Whether the body says nothing: it is blank, or an empty container where that cannot be the value.
  private static func isVacant(_ delivery: Delivery, hasTarget: Bool) -> Bool {
    guard delivery.response.request.method != .head, delivery.response.status != 304 else { return true }
    var content = ""
    // Pointer invariant: the bytes are read only inside the closure.
    delivery.response.body.withUnsafeBytes { (bytes: UnsafeRawBufferPointer) in
      let hasMark = bytes.count >= 3 && (bytes[0], bytes[1], bytes[2]) == (0xEF, 0xBB, 0xBF)
      for byte in bytes.dropFirst(hasMark ? 3 : 0) where !byte.isJSONSpace {
        content.unicodeScalars.append(Unicode.Scalar(byte))
        if content.utf8.count >= 3 { break }
      }
    }
    guard !content.isEmpty else { return !delivery.context.options.parsesEmptyBody }
    guard content.utf8.count == 2 else { return false }
    let isList = Value.self is any ListValue.Type
    if content == "[]" { return hasTarget && !isList }
    return content == "{}" && (hasTarget || isList || Value.self == Void.self)
  }

  /// A type is read from the whole body or from key paths, never from both.
  private static func applicable(_ descriptors: [ResponseDescriptor], in document: JSONDocument?)
    -> [ResponseDescriptor]
  {
    guard let document else { return [] }
    return descriptors.reduce(into: []) { chosen, descriptor in
      let overlaps = chosen.contains {
        $0.type == descriptor.type
          && ($0.keyPath == nil || descriptor.keyPath == nil || $0.keyPath == descriptor.keyPath)
      }
      if !overlaps, descriptor.keyPath.map(document.has) ?? true { chosen.append(descriptor) }
    }
  }

  private var noMatch: MappingError {
    let (context, response) = (delivery.context, delivery.response)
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
