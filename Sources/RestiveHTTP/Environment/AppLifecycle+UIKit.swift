#if canImport(UIKit) && !os(watchOS)
  import Foundation
  import UIKit

  @available(iOSApplicationExtension, unavailable)
  @available(tvOSApplicationExtension, unavailable)
  @available(visionOSApplicationExtension, unavailable)
  extension AppLifecycle {
    /// The lifecycle of this app. It follows UIKit's notifications, and asks `UIApplication` for background time.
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
      _ = center.addObserver(forName: UIApplication.willEnterForegroundNotification, object: nil, queue: nil) { _ in
        lifecycle.didBecomeActive()
      }
      return lifecycle
    }()
  }
#endif
