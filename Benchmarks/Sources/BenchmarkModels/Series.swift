/// Measurements with all 16 or 17 digits, which is how most servers print them.
public struct Series: Codable, Equatable, Sendable {
  public var values: [Double]

  /// Generated values between -180 and 180.
  public init(count: Int) {
    var random = SplitMix(state: 1)
    values = (0..<count).map { _ in Double(random.below(1 << 30)) / Double(1 << 30 - 1) * 360 - 180 }
  }
}
