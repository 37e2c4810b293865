/// Where an incremental sync finds its mark, and how it sends that back. Set it in ``SyncOptions/delta``.
public struct DeltaStyle: Sendable, Hashable {
  enum Source: Hashable {
    case time
    case token(keyPath: String)
    case link(keyPath: String)
    case header(String)
    case greatest(key: String)
  }

  let source: Source
  /// `nil` for a link, which is the whole request.
  let parameter: String?

  /// Sends the server's time when the last sync began, in ISO 8601 unless ``APIConventions/dates`` is set.
  public static func time(parameter: String) -> Self { Self(source: .time, parameter: parameter) }

  /// Sends a token from the body of the last page that had one, such as Google's `nextSyncToken`.
  public static func token(at keyPath: String, parameter: String) -> Self {
    Self(source: .token(keyPath: keyPath), parameter: parameter)
  }

  /// Follows a URL from the body of the last page, such as OData's `@odata.deltaLink`.
  public static func link(at keyPath: String) -> Self { Self(source: .link(keyPath: keyPath), parameter: nil) }

  /// Sends a header of the first page that had it, such as Kinto's `ETag`, without the quotes of an entity tag.
  public static func header(_ name: String, parameter: String) -> Self {
    Self(source: .header(name), parameter: parameter)
  }

  /// Sends the greatest value that any record had under a key, as the server spelled it: a number, a date or text.
  ///
  /// A time shows that its record changed during the walk, and the mark allows for that. A counter does not, so have
  /// the server list by it in ascending order, or a change on a page that has gone by can be missed.
  public static func greatest(_ key: String, parameter: String) -> Self {
    Self(source: .greatest(key: key), parameter: parameter)
  }

  var keyPath: String? {
    switch source {
    case .token(let keyPath), .link(let keyPath): keyPath
    default: nil
    }
  }

  var headerName: String? { if case .header(let name) = source { name } else { nil } }
}
