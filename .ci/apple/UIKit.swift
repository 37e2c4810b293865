import Foundation

public struct UIBackgroundTaskIdentifier: Hashable, Sendable {
  public static let invalid: UIBackgroundTaskIdentifier = UIBackgroundTaskIdentifier()
}

@available(watchOS, unavailable)
@MainActor public class UIApplication {
  @available(iOSApplicationExtension, unavailable) @available(tvOSApplicationExtension, unavailable)
  public class var shared: UIApplication { fatalError() }
  public nonisolated static let didEnterBackgroundNotification: NSNotification.Name = .init("")
  public nonisolated static let willEnterForegroundNotification: NSNotification.Name = .init("")
  public nonisolated static let didBecomeActiveNotification: NSNotification.Name = .init("")
  public enum State: Int, Sendable { case active, inactive, background }
  public var applicationState: State { .active }
  public nonisolated func beginBackgroundTask(
    withName taskName: String?, expirationHandler handler: (@MainActor @Sendable () -> Void)? = nil
  ) -> UIBackgroundTaskIdentifier { .invalid }
  public nonisolated func endBackgroundTask(_ identifier: UIBackgroundTaskIdentifier) {}
}
