import Foundation
import RestiveMapping

/// A ticket with explicit coding keys, which is the fastest form for `JSONDecoder`, and with a field mapping.
public struct KeyedTicket: Codable, Equatable, Sendable {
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
  public var user: KeyedUser = KeyedUser()
  public var labels: [KeyedLabel] = []

  enum CodingKeys: String, CodingKey {
    case id, number, title, body, state, user, labels
    case isLocked = "is_locked"
    case commentCount = "comment_count"
    case htmlUrl = "html_url"
    case createdAt = "created_at"
    case updatedAt = "updated_at"
  }

  public static let fields: Mapping<KeyedTicket> = Mapping(KeyedTicket()) {
    Field("id", \.id)
    Field("number", \.number)
    Field("title", \.title)
    Field("body", \.body)
    Field("state", \.state)
    Field("is_locked", \.isLocked)
    Field("comment_count", \.commentCount)
    Field("html_url", \.htmlUrl)
    Field("created_at", \.createdAt)
    Field("updated_at", \.updatedAt)
    Field("user", \.user, mapping: KeyedUser.fields)
    Field("labels", \.labels, mapping: KeyedLabel.fields)
  }
}

public struct KeyedUser: Codable, Equatable, Sendable {
  public var id: Int = 0
  public var login: String = ""
  public var fullName: String = ""
  public var avatarUrl: String = ""

  enum CodingKeys: String, CodingKey {
    case id, login
    case fullName = "full_name"
    case avatarUrl = "avatar_url"
  }

  public static let fields: Mapping<KeyedUser> = Mapping(KeyedUser()) {
    Field("id", \.id)
    Field("login", \.login)
    Field("full_name", \.fullName)
    Field("avatar_url", \.avatarUrl)
  }
}

public struct KeyedLabel: Codable, Equatable, Sendable {
  public var id: Int = 0
  public var name: String = ""
  public var color: String = ""

  public static let fields: Mapping<KeyedLabel> = Mapping(KeyedLabel()) {
    Field("id", \.id)
    Field("name", \.name)
    Field("color", \.color)
  }
}
