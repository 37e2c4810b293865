import RestiveMapping

/// A record unlike a ticket: short values, fractions, an enum, optionals and lists of scalars.
public struct Product: Codable, Equatable, Sendable {
  public var id: Int = 0
  public var sku: String = ""
  public var name: String = ""
  public var price: Double = 0
  public var discount: Double?
  public var stock: Int32 = 0
  public var availability: Availability = .inStock
  public var isFeatured: Bool?
  public var tags: [String] = []
  public var ratings: [Int] = []
  public var warehouse: Place?

  enum CodingKeys: String, CodingKey {
    case id, sku, name, price, discount, stock, availability, tags, ratings, warehouse
    case isFeatured = "is_featured"
  }

  public static let fields: Mapping<Product> = Mapping(Product()) {
    Field("id", \.id)
    Field("sku", \.sku)
    Field("name", \.name)
    Field("price", \.price)
    Field("discount", \.discount)
    Field("stock", \.stock)
    Field("availability", \.availability)
    Field("is_featured", \.isFeatured)
    Field("tags", \.tags)
    Field("ratings", \.ratings)
    Field("warehouse", \.warehouse, mapping: Place.fields)
  }
}

public struct Place: Codable, Equatable, Sendable {
  public var city: String = ""
  public var latitude: Double = 0
  public var longitude: Double = 0

  public static let fields: Mapping<Place> = Mapping(Place()) {
    Field("city", \.city)
    Field("latitude", \.latitude)
    Field("longitude", \.longitude)
  }
}

public enum Availability: String, Codable, Sendable, CaseIterable {
  case inStock = "in_stock"
  case backOrder = "back_order"
  case retired
}
