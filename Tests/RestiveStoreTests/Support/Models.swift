import Foundation
import RestiveMapping
import RestiveStore

struct User: Storable, Hashable {
  static let table: StoreTable<User> = StoreTable("users")
  var id: Int
  var name: String
  var email: String?
}

struct Label: Storable, Hashable {
  static let table: StoreTable<Label> = StoreTable("labels")
  var id: Int
  var name: String
}

struct Ticket: Storable, Equatable {
  static let table: StoreTable<Ticket> = StoreTable<Ticket>("tickets") {
    Indexed("title", \.title)
    Indexed("labels", \.labels)
    Indexed("assignee", \.assignee)
  }
  .searching(Indexed("title", \.title), Indexed("note", \.note))

  static let mapping: Mapping<Ticket> = .codable { Field(localOnly: "isStarred", startingAt: false) }

  var id: Int
  var title: String
  var note: String?
  var author: User = .ann
  var assignee: User?
  var labels: [Label] = []
  var isStarred: Bool = false
}

struct Remark: Storable, Equatable {
  static let table: StoreTable<Remark> = StoreTable<Remark>("remarks") { Indexed("ticket", \.ticket) }
    .onDelete(of: "ticket", .cascade)
  var id: Int
  var ticket: Reference<Ticket>
  var body: String
}

extension User {
  static let ann: User = User(id: 1, name: "Ann", email: "ann@example.com")
  static let bob: User = User(id: 2, name: "Bob")
}

extension Label {
  static let bug: Label = Label(id: 1, name: "bug")
  static let idea: Label = Label(id: 2, name: "idea")
}

/// A whole ticket as a server sends it.
func ticketJSON(_ id: Int, _ title: String, labels: [Label] = []) -> String {
  let labels = labels.map { #"{"id":\#($0.id),"name":"\#($0.name)"}"# }.joined(separator: ",")
  return
    #"{"id":\#(id),"title":"\#(title)","author":{"id":1,"name":"Ann","email":"ann@example.com"},"labels":[\#(labels)]}"#
}
