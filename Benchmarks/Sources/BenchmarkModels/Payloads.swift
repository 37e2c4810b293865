import Foundation

/// Generated JSON. Each record depends on its number alone, so any page can be made without those before it.
public enum Payloads {
  /// Tickets of about 600 bytes, which share 200 users and 30 labels.
  public static func tickets(_ numbers: Range<Int>) -> Data { list(numbers.map(ticket)) }

  /// A JSON array of these records.
  public static func list(_ records: [String]) -> Data { Data("[\(records.joined(separator: ","))]".utf8) }

  /// One ticket.
  public static func ticket(_ number: Int) -> String {
    var random = SplitMix(state: UInt64(number))
    let user = random.below(200)
    let firstLabel = random.below(30)
    let labels = (0..<random.below(4)).map { step in
      let label = (firstLabel + 7 * step) % 30
      return #"{"id":\#(label + 1),"name":"area/\#(words[label % 16])","color":"\#(0x100000 + label * 9973)"}"#
    }
    let created = Date(timeIntervalSince1970: Double(1_600_000_000 + random.below(100_000_000)))
    let updated = created + Double(random.below(1_000_000))
    return """
      {"id":\(number + 1),"number":\(number + 1000),"title":"\(text(5, &random))","body":"\(text(22, &random))",\
      "state":"\(random.below(4) == 0 ? "closed" : "open")","is_locked":\(random.below(20) == 0),\
      "comment_count":\(random.below(40)),"html_url":"https://tracker.example/tickets/\(number + 1000)",\
      "created_at":"\(created.ISO8601Format())","updated_at":"\(updated.ISO8601Format())",\
      "user":{"id":\(user + 1),"login":"user\(user)","full_name":"\(user % 5 == 0 ? "Åsa" : "Ann") Number \(user)",\
      "avatar_url":"https://tracker.example/avatars/\(user)"},"labels":[\(labels.joined(separator: ","))]}
      """
  }

  /// Products, with their keys in alphabetical order rather than the model's, some left out and one unknown.
  public static func products(_ numbers: Range<Int>) -> Data {
    list(
      numbers.map { number in
        var random = SplitMix(state: UInt64(number))
        let tags = (0..<random.below(4)).map { _ in "\"\(words[random.below(16)])\"" }
        let ratings = (0..<random.below(6)).map { _ in "\(random.below(5) + 1)" }
        let place = """
          {"city":"\(words[random.below(16)])","latitude":\(Double(random.below(90_000_000)) / 1e6),\
          "longitude":\(Double(random.below(180_000_000)) / -1e6)}
          """
        return """
          {"availability":"\(Availability.allCases[random.below(3)].rawValue)",\
          \(random.below(3) == 0 ? #""discount":0.15,"# : "")"id":\(number),\
          \(random.below(2) == 0 ? #""is_featured":true,"# : "")"links":{"self":"/products/\(number)"},\
          "name":"\(text(3, &random))","price":\(Double(random.below(100_000)) / 100),\
          "ratings":[\(ratings.joined(separator: ","))],"sku":"SKU-\(number)","stock":\(random.below(500)),\
          "tags":[\(tags.joined(separator: ","))],"warehouse":\(random.below(4) == 0 ? "null" : place)}
          """
      })
  }

  private static let words: [String] = [
    "crash", "when", "saving", "the", "settings", "window", "fails", "after", "update", "with", "large", "files",
    "network", "timeout", "button", "missing",
  ]
  private static let oddWords: [String] = [#"line\nbreak"#, #"\"quoted\""#, #"caf\u00e9"#, "größe", "設定", "🙂"]

  private static func text(_ count: Int, _ random: inout SplitMix) -> String {
    (0..<count).map { _ in random.below(25) == 0 ? oddWords[random.below(6)] : words[random.below(16)] }
      .joined(separator: " ")
  }
}

struct SplitMix {
  var state: UInt64

  mutating func below(_ limit: Int) -> Int {
    state &+= 0x9E37_79B9_7F4A_7C15
    let mixed = (state ^ (state >> 31)) &* 0xBF58_476D_1CE4_E5B9
    return Int((mixed ^ (mixed >> 29)) % UInt64(limit))
  }
}
