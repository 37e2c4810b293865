import Foundation
import Observation

/// One object's resource as observable state: the stored object at once, then the fresh one.
///
///     @State var profile = manager.live(RESTResource<User>("user", freshFor: .seconds(3600)))
///
///     Text(profile.value?.name ?? "").task { await profile.run() }
///
/// It fetches again on the same occasions as a ``LiveList``. Made from a `Reference`, it follows a draft as that is sent.
@MainActor @Observable
public final class LiveObject<Model: Storable> {
  private let screen: ResourceScreen<Model, Model>

  fileprivate init(_ screen: ResourceScreen<Model, Model>) { self.screen = screen }

  /// What it shows. When this changes, the old object stays until the new resource has an answer.
  public var resource: RESTResource<Model> {
    get { screen.resource }
    set { screen.resource = newValue }
  }

  /// The object; `nil` until it is known, and once it is deleted.
  public var value: Model? { screen.rows.first?.value }
  /// Whether the object shows changes that the server has not taken yet.
  public var hasUnsentWrites: Bool { screen.rows.first?.hasUnsentWrites ?? false }
  /// When the request for it left.
  public var fetchedAt: Date? { screen.status?.record?.fetchedAt }
  /// Whether the object is not stored, and its first load has not ended.
  public var isLoading: Bool { screen.isLoading }
  /// Whether the object is stored, and a newer version is being fetched.
  public var isRefreshing: Bool { screen.isRefreshing }
  /// Whether the value is still that of an earlier ``resource``.
  public var isShowingPreviousResource: Bool { screen.showsPrevious }
  /// Why the store could not be read, or else why the latest fetch failed. The value stays as it was.
  public var error: (any Error)? { screen.error }

  /// Shows the stored object, fetches it if it is stale, and keeps it up to date until the task is cancelled.
  public func run() async { await screen.run() }

  /// Fetches the object, however fresh it is.
  public func refresh() async { await screen.refresh() }
}

extension ObjectManager {
  /// Returns observable state for one object. Nothing is read or sent until it is run.
  ///
  /// With an `interval`, it polls while it runs in the foreground.
  @MainActor
  public func live<Model: Storable>(_ resource: RESTResource<Model>, pollingEvery interval: Duration? = nil)
    -> LiveObject<Model>
  {
    LiveObject(ResourceScreen(resource, unsent: nil, draftsComeLast: false, pollingEvery: interval, manager: self))
  }
}
