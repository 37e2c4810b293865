import Restive

/// A ticket in a table with an index for "the latest that are open".
public struct IndexedTicket: Storable {
  public static let table: StoreTable<IndexedTicket> = StoreTable("indexed_tickets") {
    Indexed("state", \.ticket.state).then("updatedAt", \.ticket.updatedAt, order: .reverse)
  }

  public var ticket: Ticket
  public var id: Int { ticket.id }

  public init(_ ticket: Ticket) { self.ticket = ticket }
  public init(from decoder: any Decoder) throws { ticket = try Ticket(from: decoder) }
  public func encode(to encoder: any Encoder) throws { try ticket.encode(to: encoder) }
}
