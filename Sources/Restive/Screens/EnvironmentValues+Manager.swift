#if canImport(SwiftUI)
  import SwiftUI

  extension EnvironmentValues {
    /// The manager that the app has given its views with `.environment(\.objectManager, manager)`.
    public var objectManager: ObjectManager? {
      get { self[ManagerKey.self] }
      set { self[ManagerKey.self] = newValue }
    }
  }

  private struct ManagerKey: EnvironmentKey {
    static let defaultValue: ObjectManager? = nil
  }
#endif
