import Restive

extension Ticket: Storable {
  public static let table: StoreTable<Ticket> = StoreTable("tickets")

  /// A ticket of which only the id is known, to be fetched.
  public static func with(id: Int) -> Ticket { Ticket(id: id) }
}

extension User: Storable {
  public static let table: StoreTable<User> = StoreTable("users")
}

extension Label: Storable {
  public static let table: StoreTable<Label> = StoreTable("labels")
}

extension KeyedTicket {
  /// The same values, for comparison with what Restive gives.
  public var ticket: Ticket {
    Ticket(
      id: id, number: number, title: title, body: body, state: state, isLocked: isLocked, commentCount: commentCount,
      htmlUrl: htmlUrl, createdAt: createdAt, updatedAt: updatedAt,
      user: User(id: user.id, login: user.login, fullName: user.fullName, avatarUrl: user.avatarUrl),
      labels: labels.map { Label(id: $0.id, name: $0.name, color: $0.color) })
  }

  /// The value that a row is read into.
  public static var blank: KeyedTicket { KeyedTicket() }
}

extension KeyedUser {
  /// The value that a row is read into.
  public static var blank: KeyedUser { KeyedUser() }
}

extension KeyedLabel {
  /// The value that a row is read into.
  public static var blank: KeyedLabel { KeyedLabel() }
}
