import Foundation
import RestiveMapping

let seeds: [String] = [
  "2024-05-17T09:30:15.125+02:00", "20240517T093015Z", "2024-02-29", "9999-12-31 23:59:60 UTC", "0000-01-01T00:00-0100",
  "1715938215.5", "-1e3", "Fri, 17 May 2024 09:30:15 GMT", "Friday, 17-May-24 09:30:15 GMT",
  "Fri May 17 11:30:15 +0200 2024", "/Date(1715938215000+0200)/", "2024/06/01 09:30", "June 1, 2024",
  "202406010800", "2024-06-01T10:00+02:00[!Europe/Paris][u-ca=gregory]", "Sat, 01 Jun 2024 04:00:00 EDT",
]

func check(_ input: Data) throws {
  let text = String(decoding: input, as: UTF8.self)
  _ = HTTPDate.parse(text)
  guard let date = try unlessRefused({ try JSONValue(text).decode(as: Date.self) }) else { return }
  let written = try JSONValue(encoding: date)
  require(abs(try written.decode(as: Date.self).timeIntervalSince(date)) < 0.0001, "a date survives being written")
}
