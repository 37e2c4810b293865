/// Where a mapping puts one property on the wire.
package struct WireField: Sendable {
  /// The property's name, or the field's source if the name cannot be found at run time.
  package let property: String
  /// The keys that it is sent under, or would be, outermost first.
  package let keys: [String]
  package let isSent: Bool
}

extension Mapping {
  /// The properties that have a field of their own. `defaults` are those of the whole API.
  package func wireFields(defaults: WireDefaults) -> [WireField] {
    var defaults = DefaultsCache(defaults)
    return recipe.shape.fields(in: defaults.apply(to: recipe.conventions)).compactMap { field in
      guard let path = field.rules.destination.outboundKeys else { return nil }
      let property: String
      switch field.target {
      case .codableKey(let key, _): property = key
      case .property(let access): property = access.name ?? field.rules.sourceText
      case .sendOnly: return nil
      }
      return WireField(property: property, keys: path, isSent: field.rules.isSent)
    }
  }

  /// The key of a property that has no field of its own.
  package func wireKey(for property: String, defaults: WireDefaults) -> String {
    var defaults = DefaultsCache(defaults)
    return defaults.apply(to: recipe.conventions).settings.keys.key(for: property)
  }
}
