import Foundation

/// Dates as people type them, where that can mean only one day: the year comes first, or the month has its name.
enum WrittenDate {
  private static let months: [String] = [
    "january", "february", "march", "april", "may", "june", "july", "august", "september", "october", "november",
    "december",
  ]

  /// Reads `2024/06/01`, `1 Jun 2024` and `June 1, 2024`, each with an optional 24-hour time.
  static func reading(of text: String) -> ClockReading? {
    guard text.utf8.count <= 48 else { return nil }
    if text.dropFirst(4).first == "/" {
      return ISO8601.reading(of: text.replacing("/", with: "-", maxReplacements: 2))
    }
    var words = text.lowercased().split { $0 == " " || $0 == "," }
    if let first = words.first { words.replaceSubrange(0...0, with: first.split(separator: "-")) }
    guard words.count >= 3, words[2].count == 4 else { return nil }
    let (day, name) = words[0].first?.isLetter == true ? (words[1], words[0]) : (words[0], words[1])
    guard name.count >= 3, let month = months.first(where: { $0.hasPrefix(name) }) else { return nil }
    let time = words.count > 3 ? words[3...].joined(separator: " ") : "00:00"
    return HTTPDate.reading(of: "\(day) \(month.prefix(3)) \(words[2]) \(time)")
  }
}
