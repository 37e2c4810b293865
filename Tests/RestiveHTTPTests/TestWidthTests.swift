#if compiler(>=6.3)
  import CTestWidth
  import RestiveMapping
  import Testing

  /// Fails if a toolchain stops obeying the variable that `CTestWidth` sets.
  @Suite struct TestWidthTests {
    private static let running: Locked<Int> = Locked(0)

    @Test(arguments: 0..<32) func onlyAFewCasesRunAtOnce(_: Int) async {
      Self.running.withLock { $0 += 1 }
      defer { Self.running.withLock { $0 -= 1 } }
      for _ in 0..<100 { await Task.yield() }
      #expect(Self.running.withLock { $0 } <= test_width())
    }
  }
#endif
