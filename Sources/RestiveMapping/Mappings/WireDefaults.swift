import Foundation

/// What a whole API does, for the mappings and types that say nothing else. The store's own coding never has any.
package struct WireDefaults: Sendable {
  /// Gives the name that linked documents have for a type, or `nil` if it has none.
  package typealias TypeNames = @Sendable (Any.Type) -> String?

  let keys: KeyStyle?
  let dates: Recipe<Date>?
  let lowercasesUUIDs: Bool
  /// Set if the API's documents hold objects that others link to.
  let typeNames: TypeNames?
  /// Whether the links of the outermost object are written as ``WrittenLink``s.
  package var marksLinks: Bool = false

  package init(
    keys: KeyStyle = .asDeclared, dates: Transform<Date>? = nil, lowercasesUUIDs: Bool = false,
    typeNames: TypeNames? = nil
  ) {
    self.keys = keys.isAsDeclared ? nil : keys
    // The transform may itself go by way of a `Date`, which must not lead back to it.
    self.dates = dates.map { Recipe($0.recipe.shape, Conventions(.init(keys: .asDeclared, hasDefaults: true))) }
    self.lowercasesUUIDs = lowercasesUUIDs
    self.typeNames = typeNames
  }

  /// Whether any value is spelled otherwise than with no defaults.
  package var changesSpelling: Bool { keys != nil || dates != nil || lowercasesUUIDs }
}

/// Fills in what mappings leave to the defaults of their API.
struct DefaultsCache {
  let defaults: WireDefaults
  private let isIdle: Bool
  /// The original is held too, so that its address cannot come to mean another.
  private var applied: [ObjectIdentifier: (original: Conventions, completed: Conventions)] = [:]

  init(_ defaults: WireDefaults) {
    self.defaults = defaults
    isIdle = defaults.keys == nil && defaults.dates == nil
  }

  /// The same conventions always give the same object, since readers and writers are cached by it.
  mutating func apply(to conventions: Conventions) -> Conventions {
    guard !isIdle, !conventions.settings.hasDefaults else { return conventions }
    if let known = applied[ObjectIdentifier(conventions)] { return known.completed }
    var settings = conventions.settings
    if !settings.namesKeys, let keys = defaults.keys { settings.keys = keys }
    settings.dates = settings.dates ?? defaults.dates
    settings.hasDefaults = true
    let completed = Conventions(settings)
    applied[ObjectIdentifier(conventions)] = (conventions, completed)
    return completed
  }
}
