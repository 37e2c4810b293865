import Foundation
import RestiveMapping

let seeds: [String] = [
  "a=1&a=2&k=&s=x+y%2B%C3%B6&flag\r\n", "a[]=1&b[c]=2&b%5Bd%5D[]=3", "r[][n]=1&r[][q][]=2&r[][n]=3&[=]",
]

func check(_ input: Data) throws {
  let text = String(decoding: input, as: UTF8.self)
  let pair: JSONValue = ["k": JSONValue(text)]
  require(try URLFormStyle.decode(URLFormStyle().encode(pair)) == pair, "any text survives as a value")

  guard let value = try unlessRefused({ try FormatRegistry.standard.decode(input, as: .form) }) else { return }
  for style in [URLFormStyle(), URLFormStyle(arrays: .repeated), URLFormStyle(arrays: .commas)] {
    let written = try style.encode(value)
    require(written.utf8.allSatisfy { $0 > 0x20 && $0 < 0x7F }, "a form is written in visible ASCII")
    _ = try unlessRefused { try URLFormStyle.decode(written) }
  }
}
