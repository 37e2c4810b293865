import Foundation

/// What a whole API does, for the mappings and types that say nothing else. The store's own coding never has any.
package struct WireDefaults: Sendable {
  /// Gives the name that linked documents have for a type, or `nil` if it has none.
  package typealias TypeNames = @Sendable (Any.Type) -> String?

  let keys: KeyStyle?
  let dates: Recipe<Date>?
  let data: Recipe<Data>?
  let nonFiniteNumbers: NonFiniteNumbers?
  let userInfo: [CodingUserInfoKey: any Sendable]
  let lowercasesUUIDs: Bool
  /// Set if the API's documents hold objects that others link to.
  let typeNames: TypeNames?
  /// Whether the links of the outermost object are written as ``WrittenLink``s.
  package var marksLinks: Bool = false

  package init(
    keys: KeyStyle = .asDeclared, dates: Transform<Date>? = nil, data: Transform<Data>? = nil,
    nonFiniteNumbers: NonFiniteNumbers? = nil, userInfo: [CodingUserInfoKey: any Sendable] = [:],
    lowercasesUUIDs: Bool = false,
    typeNames: TypeNames? = nil
  ) {
    self.keys = keys.isAsDeclared ? nil : keys
    // A transform may itself go by way of its own type, which must not lead back to it.
    let plain = Conventions(.init(keys: .asDeclared, hasDefaults: true))
    self.dates = dates.map { Recipe($0.recipe.shape, plain) }
    self.data = data.map { Recipe($0.recipe.shape, plain) }
    self.nonFiniteNumbers = nonFiniteNumbers
    self.userInfo = userInfo
    self.lowercasesUUIDs = lowercasesUUIDs
    self.typeNames = typeNames
  }

  /// Whether any value is spelled otherwise than with no defaults.
  package var changesSpelling: Bool { hasSettings || lowercasesUUIDs || !userInfo.isEmpty }

  /// Whether there is anything that a mapping could also say.
  fileprivate var hasSettings: Bool { keys != nil || dates != nil || data != nil || nonFiniteNumbers != nil }
}

/// Fills in what mappings leave to the defaults of their API.
struct DefaultsCache {
  let defaults: WireDefaults
  private let isIdle: Bool
  /// The original is held too, so that its address cannot come to mean another.
  private var applied: [ObjectIdentifier: (original: Conventions, completed: Conventions)] = [:]

  init(_ defaults: WireDefaults) {
    self.defaults = defaults
    isIdle = !defaults.hasSettings
  }

  /// The same conventions always give the same object, since readers and writers are cached by it.
  mutating func apply(to conventions: Conventions) -> Conventions {
    guard !isIdle, !conventions.settings.hasDefaults else { return conventions }
    if let known = applied[ObjectIdentifier(conventions)] { return known.completed }
    var settings = conventions.settings
    if !settings.namesKeys, let keys = defaults.keys { settings.keys = keys }
    settings.dates = settings.dates ?? defaults.dates
    settings.data = settings.data ?? defaults.data
    settings.nonFiniteNumbers = settings.nonFiniteNumbers ?? defaults.nonFiniteNumbers
    settings.hasDefaults = true
    let completed = Conventions(settings)
    applied[ObjectIdentifier(conventions)] = (conventions, completed)
    return completed
  }
}
