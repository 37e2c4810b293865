/// What stands between two spaces of a search.
struct SearchTerm: Sendable {
  let text: String
  let isPrefix: Bool

  /// A lone `*` asks for anything, and a dash between other terms only sets them apart.
  static func all(in search: String, isPrefix: Bool) -> [SearchTerm] {
    let terms = search.split { $0.isWhitespace || $0 == "\0" }.filter { $0 != "*" }
    let others = terms.filter { !$0.unicodeScalars.allSatisfy { $0.properties.generalCategory == .dashPunctuation } }
    return (others.isEmpty ? terms : others).map { SearchTerm(text: String($0), isPrefix: isPrefix) }
  }

  /// What a row must hold as typed, since the index has only words: the symbols, or all of a term with no word.
  func literals(hasWords: Bool) -> [String] {
    // A number sign is punctuation, but at the end of a word, as in "C#", it is part of the name.
    let literals = hasWords ? text.filter(Self.isSymbol).map(String.init) + (text.hasSuffix("#") ? ["#"] : []) : [text]
    return literals.flatMap { literal in
      // Keyboards differ in whether they ask for an emoji's coloured form.
      let parts = literal.composed.unicodeScalars.split(whereSeparator: \.properties.isVariationSelector)
      return parts.isEmpty ? [literal] : parts.map { String($0) }
    }
  }

  private static func isSymbol(_ character: Character) -> Bool {
    switch character.unicodeScalars.first?.properties.generalCategory {
    case .mathSymbol, .currencySymbol, .otherSymbol, .unassigned: true
    default: false
    }
  }
}
