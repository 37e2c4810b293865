import Foundation
import RestiveMapping

/// A ticket as an app that uses Restive declares it, with no coding keys.
public struct Ticket: Codable, Equatable, Identifiable, Mappable {
  public var id: Int = 0
  public var number: Int = 0
  public var title: String = ""
  public var body: String = ""
  public var state: String = ""
  public var isLocked: Bool = false
  public var commentCount: Int = 0
  public var htmlUrl: String = ""
  public var createdAt: Date = .distantPast
  public var updatedAt: Date = .distantPast
  public var user: User = User()
  public var labels: [Label] = []

  public static let mapping: Mapping<Ticket> = .codable(keys: .snakeCase)
}

public struct User: Codable, Equatable, Identifiable, Mappable {
  public var id: Int = 0
  public var login: String = ""
  public var fullName: String = ""
  public var avatarUrl: String = ""

  public static let mapping: Mapping<User> = .codable(keys: .snakeCase)
}

public struct Label: Codable, Equatable, Identifiable, Mappable {
  public var id: Int = 0
  public var name: String = ""
  public var color: String = ""

  public static let mapping: Mapping<Label> = .codable(keys: .snakeCase)
}
