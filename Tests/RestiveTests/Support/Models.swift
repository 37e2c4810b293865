import Foundation
import Restive

struct Person: Storable, Equatable {
  var id: Int
  var name: String
  var email: String?

  static let table = StoreTable<Person>("people")
}

struct Ticket: Storable, Equatable {
  var id: Int = 0
  var title: String = ""
  var note: String?
  var project: String = "main"
  var owner: Person?
  var isStarred: Bool = false

  static let table = StoreTable<Ticket>("tickets") { Indexed("project", \.project) }
  static let mapping = Mapping<Ticket>.codable {
    Field(property: "project").defaulting(to: "main").readOnly()
    Field(localOnly: "isStarred", startingAt: false)
  }
}

/// Its payload does not say which ticket it belongs to.
struct Remark: Storable, Equatable {
  var id: Int = 0
  var text: String
  var ticket: Reference<Ticket>

  static let table = StoreTable<Remark>("remarks")
  static let mapping = Mapping<Remark>.codable {
    Field("@metadata.path.parameters.ticket", property: "ticket")
  }
}

/// A model that is not stored.
struct Memo: Mappable, Codable, Equatable {
  var id: Int = 0
  var text: String = ""
}

struct Problem: Mappable, Codable, Equatable {
  var code: String
}
