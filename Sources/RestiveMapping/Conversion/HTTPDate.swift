import Foundation

/// The three spellings of a date in RFC 9110, and the numeric zones of mail and feeds.
package enum HTTPDate {
  private static let months: [String] = [
    "jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec",
  ]

  package static func parse(_ text: String) -> Date? {
    guard text.utf8.count <= 48 else { return nil }
    var words = text.lowercased().split { $0 == " " || $0 == "," }
    if let first = words.first, first.allSatisfy(\.isLetter), month(first) == nil { words.removeFirst() }
    guard let first = words.first else { return nil }
    words.replaceSubrange(0...0, with: first.split(separator: "-"))
    guard words.count == 4 || words.count == 5 else { return nil }
    // "Nov 6 08:49:37 1994" may have a zone before its year.
    if month(words[0]) != nil {
      words = [words[1], words[0], words[words.count - 1], words[2]] + words.dropLast()[3...]
    }

    let clock = words[3].split(separator: ":", omittingEmptySubsequences: false).map { UInt8($0).map(Int.init) }
    guard let day = UInt8(words[0]), let month = month(words[1]), let year = UInt16(words[2]),
      words[2].count == 2 || words[2].count == 4, clock.count == 2 || clock.count == 3, let hour = clock[0],
      let minute = clock[1], let second = clock.count == 3 ? clock[2] : 0,
      let offset = words.count == 5 ? ISO8601.zoneOffset(words[4]) : 0
    else { return nil }
    let century = words[2].count == 4 ? 0 : year < 70 ? 2000 : 1900
    let time = CivilTime(
      year: century + Int(year), month: month, day: Int(day), hour: hour, minute: minute, second: second)
    return time.epochSeconds.map { Date(epochSeconds: $0 - Int64(offset)) }
  }

  private static func month(_ word: Substring) -> Int? {
    months.firstIndex { $0 == word }.map { $0 + 1 }
  }
}
