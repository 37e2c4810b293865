import Foundation

/// What the command line asks for.
struct Settings: Sendable {
  static let usage: String = """
    Usage: RestiveBenchmarks [options] [word ...]
    Runs the workloads whose names contain any of the words, or all of them.
      --scale N       multiplies the size of each workload (default 1)
      --runs N        timed runs of each side (default 9)
      --rounds N      runs each workload N times over, and gives the median (default 1)
      --chart FILE    draws the ratios as an SVG picture
      --quick         a small size and one run, to check the results; targets are not judged
      --corpus PATH   the folder with twitter.json (default: $RESTIVE_CORPUS)
    """

  private(set) var scale: Double = 1
  private(set) var runs: Int = 9
  private(set) var rounds: Int = 1
  private(set) var chart: URL?
  private(set) var isQuick: Bool = false
  private var words: [String] = []
  private var corpus: URL? = ProcessInfo.processInfo.environment["RESTIVE_CORPUS"].map { URL(filePath: $0) }

  init(arguments: ArraySlice<String>) throws {
    var rest = arguments
    func value<Value>(_ read: (String) -> Value?, where isValid: (Value) -> Bool = { _ in true }) throws -> Value {
      guard let value = rest.popFirst().flatMap(read), isValid(value) else { throw Failure(Self.usage) }
      return value
    }
    while let argument = rest.popFirst() {
      switch argument {
      case "--scale": scale = try value({ Double($0) }, where: { $0 > 0 && $0 <= 1000 })
      case "--runs": runs = try value({ Int($0) }, where: { $0 > 0 })
      case "--rounds": rounds = try value({ Int($0) }, where: { $0 > 0 })
      case "--chart": chart = try value { URL(filePath: $0) }
      case "--corpus": corpus = try value { URL(filePath: $0) }
      case "--quick": (isQuick, scale, runs) = (true, 0.02, 1)
      case _ where argument.hasPrefix("-"): throw Failure(Self.usage)
      default: words.append(argument.lowercased())
      }
    }
  }

  func selects(_ name: String) -> Bool { words.isEmpty || words.contains { name.lowercased().contains($0) } }

  /// The size to use for a workload whose standard size is `count`.
  func scaled(_ count: Int) -> Int { max(1, Int(Double(count) * scale)) }

  /// Throws ``Skip`` if the file is absent.
  func corpusFile(_ name: String) throws -> Data {
    guard let corpus, let data = try? Data(contentsOf: corpus.appending(path: name)) else {
      throw Skip(reason: "\(name) not found; see --corpus")
    }
    return data
  }
}
