/// What an API puts around its objects.
///
///     APIEnvelope(lists: "results")  // {"count": 25, "results": [...]}, and single objects bare
///     APIEnvelope("data")  // {"data": ...} in every answer and request
///
/// A bare list, as when an API does not page, and a bare single object are read whole. An object that lacks the list
/// asked for is an error. A descriptor that names a key path of its own wins, and the empty key path is the whole body.
public struct APIEnvelope: Sendable {
  /// A list of objects that an answer holds beside its value.
  struct SideLoad: Sendable {
    let keyPath: String
    /// `nil` if each object tells its own.
    let type: (any Sendable.Type)?
    let typeKey: String
    let idKey: String
  }

  /// The key path of the list in an answer.
  public var lists: String?
  /// The key path of the single object in an answer.
  public var objects: String?
  /// The key path that the object, or the list, of a request is sent under.
  public var requests: String?
  /// Whether the objects are JSON:API resources.
  private(set) var holdsResources: Bool = false
  private(set) var sideLoads: [SideLoad] = []

  /// Names the key paths. Where one is left out, the value is the whole body.
  public init(lists: String? = nil, objects: String? = nil, requests: String? = nil) {
    self.lists = lists
    self.objects = objects
    self.requests = requests
  }

  /// One key path for lists, single objects and requests.
  public init(_ keyPath: String) { self.init(lists: keyPath, objects: keyPath, requests: keyPath) }

  /// JSON:API documents. A resource's attributes and relationships are read and written as a model's own properties,
  /// and links are followed into `included`.
  public static var jsonAPI: APIEnvelope {
    var envelope = APIEnvelope("data")
    envelope.holdsResources = true
    return envelope
  }

  /// This envelope, with a list of objects of several types that the value links to by id.
  ///
  /// Each has its type's name under `typeKey`; see ``APIConventions/setTypeName(_:for:)``.
  public func sideLoading(at keyPath: String, typeKey: String = "type", idKey: String = "id") -> APIEnvelope {
    adding(SideLoad(keyPath: keyPath, type: nil, typeKey: typeKey, idKey: idKey))
  }

  /// This envelope, with a list of objects of one type that the value links to by id.
  public func sideLoading(_ type: (some Sendable).Type, at keyPath: String, idKey: String = "id") -> APIEnvelope {
    adding(SideLoad(keyPath: keyPath, type: type, typeKey: "type", idKey: idKey))
  }

  /// The key paths of the lists that links lead into.
  var linkedLists: [String] { sideLoads.map(\.keyPath) + (holdsResources ? ["included"] : []) }

  /// The key paths of the lists whose objects each tell their type.
  var mixedLists: [String] { sideLoads.filter { $0.type == nil }.map(\.keyPath) + (holdsResources ? ["included"] : []) }

  var hasLinks: Bool { holdsResources || !sideLoads.isEmpty }

  private func adding(_ sideLoad: SideLoad) -> APIEnvelope {
    var envelope = self
    envelope.sideLoads.append(sideLoad)
    return envelope
  }
}
