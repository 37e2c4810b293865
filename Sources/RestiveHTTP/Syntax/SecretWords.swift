import RestiveMapping

/// The words of a request that a log of it would hide, and that a server may quote in its answer.
struct SecretWords {
  private let words: Set<String>

  /// The words of `text` that `shown` lacks.
  init(in text: String, hiddenIn shown: String) { words = Self.words(in: text).subtracting(Self.words(in: shown)) }

  func occur(in text: String) -> Bool { !words.isDisjoint(with: Self.words(in: text)) }

  private static func words(in text: String) -> Set<String> {
    Set((PercentCoding.decode(text) ?? text).split { !$0.isLetter && !$0.isNumber }.map(String.init))
  }
}
