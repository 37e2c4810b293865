import RestiveMapping

/// Every key of a Twitter search response.
public struct Search: Codable, Equatable, Sendable {
  public var statuses: [Tweet] = []
  public var searchMetadata: SearchMetadata = SearchMetadata()

  enum CodingKeys: String, CodingKey {
    case statuses
    case searchMetadata = "search_metadata"
  }

  public static let fields: Mapping<Search> = Mapping(Search()) {
    Field("statuses", \.statuses, mapping: Tweet.fields)
    Field("search_metadata", \.searchMetadata, mapping: SearchMetadata.fields)
  }
}

public struct SearchMetadata: Codable, Equatable, Sendable {
  public var completedIn: Double = 0
  public var maxId: Int = 0
  public var maxIdStr: String = ""
  public var nextResults: String = ""
  public var query: String = ""
  public var refreshUrl: String = ""
  public var count: Int = 0
  public var sinceId: Int = 0
  public var sinceIdStr: String = ""

  enum CodingKeys: String, CodingKey {
    case query, count
    case completedIn = "completed_in"
    case maxId = "max_id"
    case maxIdStr = "max_id_str"
    case nextResults = "next_results"
    case refreshUrl = "refresh_url"
    case sinceId = "since_id"
    case sinceIdStr = "since_id_str"
  }

  public static let fields: Mapping<SearchMetadata> = Mapping(SearchMetadata()) {
    Field("completed_in", \.completedIn)
    Field("max_id", \.maxId)
    Field("max_id_str", \.maxIdStr)
    Field("next_results", \.nextResults)
    Field("query", \.query)
    Field("refresh_url", \.refreshUrl)
    Field("count", \.count)
    Field("since_id", \.sinceId)
    Field("since_id_str", \.sinceIdStr)
  }
}

public struct Tweet: Codable, Equatable, Sendable {
  public var metadata: TweetMetadata = TweetMetadata()
  public var createdAt: String = ""
  public var id: Int = 0
  public var idStr: String = ""
  public var text: String = ""
  public var source: String = ""
  public var truncated: Bool = false
  public var inReplyToStatusId: Int?
  public var inReplyToStatusIdStr: String?
  public var inReplyToUserId: Int?
  public var inReplyToUserIdStr: String?
  public var inReplyToScreenName: String?
  public var user: Profile = Profile()
  public var geo: String?
  public var coordinates: [Double]?
  public var place: String?
  public var contributors: [Int]?
  public var retweetedStatus: Retweet?
  public var retweetCount: Int = 0
  public var favoriteCount: Int = 0
  public var entities: TweetEntities = TweetEntities()
  public var favorited: Bool = false
  public var retweeted: Bool = false
  public var possiblySensitive: Bool?
  public var lang: String = ""

  enum CodingKeys: String, CodingKey {
    case metadata, id, text, source, truncated, user, geo, coordinates, place, contributors, entities, favorited,
      retweeted, lang
    case createdAt = "created_at"
    case idStr = "id_str"
    case inReplyToStatusId = "in_reply_to_status_id"
    case inReplyToStatusIdStr = "in_reply_to_status_id_str"
    case inReplyToUserId = "in_reply_to_user_id"
    case inReplyToUserIdStr = "in_reply_to_user_id_str"
    case inReplyToScreenName = "in_reply_to_screen_name"
    case retweetedStatus = "retweeted_status"
    case retweetCount = "retweet_count"
    case favoriteCount = "favorite_count"
    case possiblySensitive = "possibly_sensitive"
  }

  public static let fields: Mapping<Tweet> = Mapping(Tweet()) {
    Field("metadata", \.metadata, mapping: TweetMetadata.fields)
    Field("created_at", \.createdAt)
    Field("id", \.id)
    Field("id_str", \.idStr)
    Field("text", \.text)
    Field("source", \.source)
    Field("truncated", \.truncated)
    Field("in_reply_to_status_id", \.inReplyToStatusId)
    Field("in_reply_to_status_id_str", \.inReplyToStatusIdStr)
    Field("in_reply_to_user_id", \.inReplyToUserId)
    Field("in_reply_to_user_id_str", \.inReplyToUserIdStr)
    Field("in_reply_to_screen_name", \.inReplyToScreenName)
    Field("user", \.user, mapping: Profile.fields)
    Field("geo", \.geo)
    Field("coordinates", \.coordinates)
    Field("place", \.place)
    Field("contributors", \.contributors)
    Field("retweeted_status", \.retweetedStatus, mapping: Retweet.fields)
    Field("retweet_count", \.retweetCount)
    Field("favorite_count", \.favoriteCount)
    Field("entities", \.entities, mapping: TweetEntities.fields)
    Field("favorited", \.favorited)
    Field("retweeted", \.retweeted)
    Field("possibly_sensitive", \.possiblySensitive)
    Field("lang", \.lang)
  }
}

public struct TweetMetadata: Codable, Equatable, Sendable {
  public var resultType: String = ""
  public var isoLanguageCode: String = ""

  enum CodingKeys: String, CodingKey {
    case resultType = "result_type"
    case isoLanguageCode = "iso_language_code"
  }

  public static let fields: Mapping<TweetMetadata> = Mapping(TweetMetadata()) {
    Field("result_type", \.resultType)
    Field("iso_language_code", \.isoLanguageCode)
  }
}

/// Lets a tweet hold another.
public indirect enum Retweet: Codable, Equatable, Sendable {
  case of(Tweet)

  var tweet: Tweet {
    switch self {
    case .of(let tweet): tweet
    }
  }

  public init(from decoder: any Decoder) throws { self = .of(try decoder.singleValueContainer().decode(Tweet.self)) }
  public func encode(to encoder: any Encoder) throws { try tweet.encode(to: encoder) }

  static let fields: Mapping<Retweet> = Tweet.fields.embedded(in: Retweet.of, extract: \.tweet)
}
