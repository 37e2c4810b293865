import Foundation

/// Dates in the usual spellings of ISO 8601 and RFC 3339. No zone means UTC.
package enum ISO8601 {
  package static func parse(_ text: String) -> Date? {
    var text = text
    return text.withUTF8(parse)
  }

  static func parse(_ bytes: UnsafeBufferPointer<UInt8>) -> Date? {
    var text = Cursor(bytes: bytes)
    guard let year = text.digits(4) else { return nil }
    let hasDashes = text.take("-")
    guard let month = text.digits(2), text.take("-") == hasDashes, let day = text.digits(2) else { return nil }
    var time = CivilTime(year: year, month: month, day: day)
    var fraction = 0.0

    if text.take("T") || text.take("t") || text.take(" ") {
      guard let hour = text.digits(2) else { return nil }
      let hasColons = text.take(":")
      guard let minute = text.digits(2) else { return nil }
      (time.hour, time.minute) = (hour, minute)
      if hasColons ? text.take(":") : text.isAtDigit {
        guard let second = text.digits(2) else { return nil }
        time.second = second
        if text.take(".") || text.take(",") {
          guard text.isAtDigit else { return nil }
          fraction = text.fraction()
        }
      }
    } else if !hasDashes {
      // Eight bare digits are as likely a count of seconds.
      return nil
    }
    guard let offset = text.zoneOffset(), text.at == bytes.count, let seconds = time.epochSeconds else { return nil }
    return Date(epochSeconds: seconds - Int64(offset), fraction: fraction)
  }

  /// UTC, to the microsecond, with a fraction only if there is one. Dates beyond the years 0 to 9999 give "".
  package static func string(from date: Date) -> String {
    guard CivilTime.range.contains(date.timeIntervalSince1970 + 0.000_001) else { return "" }
    let whole = date.timeIntervalSinceReferenceDate.rounded(.down)
    let micros = Int(((date.timeIntervalSinceReferenceDate - whole) * 1e6).rounded())
    let time = CivilTime(epochSeconds: Int64(whole) + 978_307_200 + Int64(micros / 1_000_000))
    return String(unsafeUninitializedCapacity: 27) { output in
      var length = 0
      func put(_ value: Int, _ width: Int, then separator: Unicode.Scalar) {
        var value = value
        for at in (length..<length + width).reversed() {
          output[at] = .zeroDigit + UInt8(value % 10)
          value /= 10
        }
        output[length + width] = UInt8(ascii: separator)
        length += width + 1
      }
      let fraction = micros % 1_000_000
      put(time.year, 4, then: "-")
      put(time.month, 2, then: "-")
      put(time.day, 2, then: "T")
      put(time.hour, 2, then: ":")
      put(time.minute, 2, then: ":")
      put(time.second, 2, then: fraction == 0 ? "Z" : ".")
      if fraction % 1000 != 0 {
        put(fraction, 6, then: "Z")
      } else if fraction != 0 {
        put(fraction / 1000, 3, then: "Z")
      }
      return length
    }
  }

  /// The seconds east of UTC that "Z", "GMT", "+02:00" and the like stand for.
  static func zoneOffset(_ text: Substring) -> Int? {
    var text = String(text)
    return text.withUTF8 { bytes in
      var cursor = Cursor(bytes: bytes)
      return cursor.zoneOffset().flatMap { cursor.at == bytes.count ? $0 : nil }
    }
  }

  /// Pointer invariant: a cursor lives only within the call that was given `bytes`.
  private struct Cursor {
    let bytes: UnsafeBufferPointer<UInt8>
    var at: Int = 0

    var isAtDigit: Bool { at < bytes.count && bytes[at].isDigit }

    @inline(__always)
    mutating func take(_ character: Unicode.Scalar) -> Bool {
      guard at < bytes.count, bytes[at] == UInt8(ascii: character) else { return false }
      at &+= 1
      return true
    }

    @inline(__always)
    mutating func digits(_ count: Int) -> Int? {
      var value = 0
      for _ in 0..<count {
        guard isAtDigit else { return nil }
        value = value &* 10 &+ Int(bytes[at] &- .zeroDigit)
        at &+= 1
      }
      return value
    }

    mutating func fraction() -> Double {
      var (value, scale) = (0.0, 1.0)
      while let digit = digits(1) {
        if scale < 1e12 { (value, scale) = (value * 10 + Double(digit), scale * 10) }
      }
      return value / scale
    }

    mutating func zoneOffset() -> Int? {
      if at == bytes.count || take("Z") || take("z") { return 0 }
      _ = take(" ")
      if ["gmt", "utc", "ut"].contains(String(decoding: bytes[at...], as: UTF8.self).lowercased()) {
        at = bytes.count
        return 0
      }
      let isWest = take("-")
      guard isWest || take("+"), let hours = digits(2), let minutes = take(":") || isAtDigit ? digits(2) : 0,
        hours < 24, minutes < 60
      else { return nil }
      return (hours * 3600 + minutes * 60) * (isWest ? -1 : 1)
    }
  }
}
