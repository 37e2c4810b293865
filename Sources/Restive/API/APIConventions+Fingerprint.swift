import Foundation

extension APIConventions {
  /// Ends the names of validators, marks and resources, which stand for an answer as it was read under these
  /// conventions. It is empty for those that read as the defaults do. This spelling is part of the file format.
  ///
  /// Code cannot be compared between launches, so key styles and transforms go by what they write.
  var fingerprint: String {
    var traits = [
      envelope.lists.map { "lists \($0)" }, envelope.objects.map { "objects \($0)" },
      envelope.holdsResources ? "resources" : nil,
    ].compactMap(\.self)
    traits += envelope.sideLoads.map { "side \($0.keyPath) \($0.typeKey) \($0.idKey)" }
    func spelling(_ sample: some Encodable) -> String {
      (try? JSONValue(encoding: sample, defaults: defaults))?.description ?? "unwritable"
    }
    if !keys.isAsDeclared { traits.append("keys \(spelling(KeySample()))") }
    if dates != nil { traits.append("dates \(spelling(Date(timeIntervalSince1970: 981_173_106.25)))") }
    if data != nil { traits.append("data \(spelling(Data([0xFB, 0xFF])))") }
    return traits.isEmpty ? "" : " as " + traits.joined(separator: "\n").stableDigest
  }
}

private struct KeySample: Encodable {
  let someKeyWithURL2: Int = 0
}
