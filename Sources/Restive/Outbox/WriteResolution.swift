/// What becomes of a write that failed, met a conflict or is in doubt.
public struct WriteResolution: Sendable {
  enum Action: Sendable {
    case taken((any Storable)?)
    case resend
    case discard
    case keep
  }

  let action: Action

  /// The server has taken it, and this is the server's object. A draft takes its id.
  public static func taken(_ object: some Storable) -> WriteResolution { WriteResolution(action: .taken(object)) }
  /// The server has taken it as it is. A draft keeps the id that it has.
  public static let taken: WriteResolution = WriteResolution(action: .taken(nil))
  /// Send it again. In a conflict, mine wins.
  public static let resend: WriteResolution = WriteResolution(action: .resend)
  /// Drop it and restore the server's version. In a conflict, theirs wins.
  ///
  /// A draft goes, with the writes that cannot do without it.
  public static let discard: WriteResolution = WriteResolution(action: .discard)
  /// Leave it for now.
  public static let keep: WriteResolution = WriteResolution(action: .keep)
}
