import Foundation
import RestiveMapping

/// Writes the target's seeds into its corpus, before libFuzzer reads that.
@_cdecl("LLVMFuzzerInitialize")
public func writeSeeds() -> CInt {
  guard let folder = ProcessInfo.processInfo.environment["FUZZ_CORPUS"] else { return 0 }
  for (index, seed) in seeds.enumerated() {
    let isWritten = FileManager.default.createFile(atPath: "\(folder)/seed-\(index)", contents: Data(seed.utf8))
    require(isWritten, "the corpus can be written")
  }
  return 0
}

/// Pointer invariant: libFuzzer passes `count` readable bytes.
@_cdecl("LLVMFuzzerTestOneInput")
public func checkInput(_ bytes: UnsafeRawPointer, _ count: Int) -> CInt {
  do { try check(Data(bytes: bytes, count: count)) } catch { fatalError("An error was not expected: \(error)") }
  return 0
}

/// Ends the run, which makes libFuzzer save the input.
func require(_ condition: Bool, _ claim: String) {
  if !condition { fatalError("It does not hold that \(claim).") }
}

/// `nil` if the input is refused as it should be, with a `MappingError`.
func unlessRefused<Value>(_ body: () throws -> Value) throws -> Value? {
  do { return try body() } catch is MappingError { return nil }
}
