import Foundation
import Restive

extension ReleasedStore {
  struct Author: Storable, Hashable {
    var id: Int = 0
    var name: String

    static let table: StoreTable<Author> = StoreTable("authors")
    static let ada: Author = Author(id: 1, name: "Ada")
    static let bo: Author = Author(id: 2, name: "Bø 博")
  }

  /// It has a link of each kind: single, in a list, inside a plain struct and inside a dictionary.
  struct Book: Storable, Equatable {
    enum State: String, Codable {
      case shelved
      case lent
    }

    struct Blurb: Codable, Equatable {
      var by: Author
      var text: String
    }

    var id: Int = 0
    var title: String
    var state: State = .shelved
    var author: Author?
    var editors: [Author] = []
    var blurb: Blurb?
    var translators: [String: Author]?

    static let table: StoreTable<Book> = StoreTable<Book>("books") {
      Indexed("state", \.state)
      Indexed("author_name", \.author?.name)
      Indexed("editors", \.editors)
    }
    .searching(Indexed("title", \.title))
    // A new table starts at its last version, so this runs only if the version has been forgotten.
    .migration(to: 3) { _ in throw CocoaError(.featureUnsupported) }

    static let linked: Book = Book(
      id: 10, title: "Crème brûlée 🍮", state: .lent, author: .bo, editors: [.bo, .ada],
      blurb: Blurb(by: .ada, text: "Sweet"), translators: ["nb": .bo])
  }

  struct Loan: Storable, Equatable {
    var id: Int = 0
    var reader: String
    var book: Reference<Book>

    static let table: StoreTable<Loan> = StoreTable<Loan>("loans") { Indexed("book", \.book) }
      .onDelete(of: "book", .cascade)
    static let mapping: Mapping<Loan> = .codable { Field("@metadata.routing.id", property: "book") }
  }

  /// It is identified by two keys, neither of which is its id.
  struct Shelf: Storable, Equatable {
    var id: String
    var room: String
    var number: Int

    static let table: StoreTable<Shelf> = StoreTable<Shelf>("shelves")
      .identified(by: Indexed("room", \.room), Indexed("number", \.number))
    static let stored: [Shelf] = [
      Shelf(id: "a", room: "East", number: 1), Shelf(id: "b", room: "East", number: 2),
      Shelf(id: "c", room: "West", number: 1),
    ]
  }

  /// Every kind of value. The store writes one way to a column and another inside JSON, so `nested` has them again.
  struct Sample: Storable, Equatable {
    enum Binding: Codable, Equatable {
      case loose
      case sewn(sections: Int)
    }

    struct Nested: Codable, Equatable {
      var date: Date = Date(timeIntervalSince1970: -86_400.5)
      var data: Data = Data([255, 0, 1])
      var decimal: Decimal = Decimal(string: "-0.000000000000000001")!
      var huge: UInt64 = .max
      var url: URL = URL(string: "https://library.example/a%20b")!
      var book: Reference<Book> = Reference(id: 10)
    }

    var id: UUID = UUID(uuidString: "5EED0000-1111-4222-8333-444455556666")!
    var missing: String?
    var flag: Bool = true
    var small: Int8 = -128
    var least: Int64 = .min
    var huge: UInt64 = .max
    var double: Double = 0.1 + 0.2
    var infinite: Double = -.infinity
    var float: Float = 1.1
    var decimal: Decimal = Decimal(string: "98765432109876543210.0123")!
    var date: Date = Date(timeIntervalSince1970: 1_234_567_890.125)
    var text: String = "\"Quoted\" \\ \n नमस्ते 👩‍🔬"
    var digits: String = "007"
    var empty: String = ""
    var url: URL = URL(string: "https://library.example/find?q=a%26b#top")!
    var data: Data = Data([0, 128, 255])
    var noData: Data = Data()
    var state: Book.State = .lent
    var binding: Binding = .sewn(sections: 12)
    var list: [Int?] = [3, nil, 1]
    var set: Set<String> = ["z", "a", "m"]
    var dictionary: [String: Double] = ["width": 12.5, "height": 20]
    var nested: Nested = Nested()
    var json: JSONValue = ["a": [1, 2.5, "three", true, .null]]
    var loneNumber: JSONValue = 7
    var loneFraction: JSONValue = 0.5
    var loneFlag: JSONValue = false
    var loneText: JSONValue = "plain"
    var loneTextLikeJSON: JSONValue = "[1]"

    static let table: StoreTable<Sample> = StoreTable("samples")
  }

  /// Apart from `Sample`, because a NaN equals nothing.
  struct Gauge: Storable {
    var id: String
    var reading: Double

    static let table: StoreTable<Gauge> = StoreTable("gauges")
  }
}
