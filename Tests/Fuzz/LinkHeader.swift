import Foundation
import Restive

let seeds: [String] = [
  #"<https://a.example/?p=2,3>; rel="next last", </1>;REL=prev"#, ##"<a>; title="x\";,<b>"; anchor="#c"; rel=next"##,
]

func check(_ input: Data) throws {
  let text = String(decoding: input, as: UTF8.self)
  if let target = LinkHeader(text)["next"] {
    require(Data(text.utf8).range(of: Data("<\(target)>".utf8)) != nil, "a target is given as it was written")
  }
  require(LinkHeader("<first>; rel=next, " + text)["next"] == "first", "what follows a link does not change it")
}
