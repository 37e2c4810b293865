/// The key style of a whole API, for the mappings and types that name none of their own.
struct DefaultKeys {
  let style: KeyStyle?
  /// The original is held too, so that its address cannot come to mean another.
  private var applied: [ObjectIdentifier: (original: Conventions, styled: Conventions)] = [:]

  init(_ style: KeyStyle?) { self.style = style }

  /// The same conventions always give the same object, since readers and writers are cached by it.
  mutating func apply(to conventions: Conventions) -> Conventions {
    guard let style, !conventions.settings.namesKeys else { return conventions }
    if let known = applied[ObjectIdentifier(conventions)] { return known.styled }
    var settings = conventions.settings
    settings.keys = style
    settings.namesKeys = true
    let styled = Conventions(settings)
    applied[ObjectIdentifier(conventions)] = (conventions, styled)
    return styled
  }
}
