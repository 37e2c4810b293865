import RestiveMapping

/// Answers a later pass over a payload with objects that are already at hand, in place of reading them again.
final class ReplayResolver: StorableResolver {
  /// Members that the replace policy gave up.
  private(set) var replaced: [any Storable] = []

  private let entities: [PayloadPlace: any AnyPayloadEntity]
  private let failures: [PayloadPlace: any Error]
  /// By node. Without these, the objects are those that the payload gave.
  private let storedObjects: [Int: any Storable]?

  init(_ plan: ImportPlan<some Any>, storedObjects: [Int: any Storable]? = nil) {
    entities = plan.entitiesByPlace
    failures = plan.failures
    self.storedObjects = storedObjects
  }

  func makeHandler<Model: Storable>(for model: Model.Type) -> EntityHandler<Model> {
    { [unowned self] patch, base, pass in
      let place = PayloadPlace(model, patch.place)
      guard let entity = entities[place] as? PayloadEntity<Model> else {
        // It lies in an element that tolerant mode dropped, and must drop again.
        if let failure = failures[place] { throw failure }
        return try patch.apply(to: base, in: pass)
      }
      guard let storedObjects else { return entity.model }
      guard let stored = storedObjects[entity.node] as? Model else {
        throw MappingError(.declined, "This \(model) is not stored.")
      }
      return stored
    }
  }

  func didSkip(_ places: Range<Int>) {}

  func didReplace(_ former: [Any], with current: [Any]) { replaced += former.compactMap { $0 as? any Storable } }
}
