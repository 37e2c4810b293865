#if canImport(UIKit) && !os(watchOS)
  import Foundation
  import UIKit

  @available(iOSApplicationExtension, unavailable)
  @available(tvOSApplicationExtension, unavailable)
  @available(visionOSApplicationExtension, unavailable)
  extension AppLifecycle {
    /// The lifecycle of this app. It follows the state of `UIApplication`, and asks that for background time.
    @MainActor public static let application: AppLifecycle = {
      let lifecycle = AppLifecycle(
        begin: { onExpiry -> UIBackgroundTaskIdentifier? in
          let id = UIApplication.shared.beginBackgroundTask(withName: "Restive", expirationHandler: onExpiry)
          return id == .invalid ? nil : id
        }, end: { UIApplication.shared.endBackgroundTask($0) })
      let center = NotificationCenter.default
      _ = center.addObserver(forName: UIApplication.didEnterBackgroundNotification, object: nil, queue: nil) { _ in
        lifecycle.didEnterBackground()
      }
      // The state still reads as the background for a moment after the first of these two.
      for name in [UIApplication.willEnterForegroundNotification, UIApplication.didBecomeActiveNotification] {
        _ = center.addObserver(forName: name, object: nil, queue: nil) { _ in lifecycle.didBecomeActive() }
      }
      // A launch in the background brings no notification. In a SwiftUI app's `init`, the state is not known yet.
      let readState: @MainActor @Sendable () -> Void = {
        if UIApplication.shared.applicationState == .background { lifecycle.didEnterBackground() }
      }
      readState()
      Task { @MainActor in readState() }
      return lifecycle
    }()
  }
#endif
