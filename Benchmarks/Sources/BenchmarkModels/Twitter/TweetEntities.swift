import RestiveMapping

public struct TweetEntities: Codable, Equatable, Sendable {
  public var hashtags: [Hashtag] = []
  public var symbols: [Hashtag] = []
  public var urls: [Link] = []
  public var userMentions: [Mention] = []
  public var media: [Media]?

  enum CodingKeys: String, CodingKey {
    case hashtags, symbols, urls, media
    case userMentions = "user_mentions"
  }

  public static let fields: Mapping<TweetEntities> = Mapping(TweetEntities()) {
    Field("hashtags", \.hashtags, mapping: Hashtag.fields)
    Field("symbols", \.symbols, mapping: Hashtag.fields)
    Field("urls", \.urls, mapping: Link.fields)
    Field("user_mentions", \.userMentions, mapping: Mention.fields)
    Field("media", \.media, mapping: Media.fields.list)
  }
}

public struct Hashtag: Codable, Equatable, Sendable {
  public var text: String = ""
  public var indices: [Int] = []

  public static let fields: Mapping<Hashtag> = Mapping(Hashtag()) {
    Field("text", \.text)
    Field("indices", \.indices)
  }
}

public struct Mention: Codable, Equatable, Sendable {
  public var screenName: String = ""
  public var name: String = ""
  public var id: Int = 0
  public var idStr: String = ""
  public var indices: [Int] = []

  enum CodingKeys: String, CodingKey {
    case name, id, indices
    case screenName = "screen_name"
    case idStr = "id_str"
  }

  public static let fields: Mapping<Mention> = Mapping(Mention()) {
    Field("screen_name", \.screenName)
    Field("name", \.name)
    Field("id", \.id)
    Field("id_str", \.idStr)
    Field("indices", \.indices)
  }
}

public struct Media: Codable, Equatable, Sendable {
  public var id: Int = 0
  public var idStr: String = ""
  public var indices: [Int] = []
  public var mediaUrl: String = ""
  public var mediaUrlHttps: String = ""
  public var url: String = ""
  public var displayUrl: String = ""
  public var expandedUrl: String = ""
  public var type: String = ""
  public var sizes: MediaSizes = MediaSizes()
  public var sourceStatusId: Int?
  public var sourceStatusIdStr: String?

  enum CodingKeys: String, CodingKey {
    case id, indices, url, type, sizes
    case idStr = "id_str"
    case mediaUrl = "media_url"
    case mediaUrlHttps = "media_url_https"
    case displayUrl = "display_url"
    case expandedUrl = "expanded_url"
    case sourceStatusId = "source_status_id"
    case sourceStatusIdStr = "source_status_id_str"
  }

  public static let fields: Mapping<Media> = Mapping(Media()) {
    Field("id", \.id)
    Field("id_str", \.idStr)
    Field("indices", \.indices)
    Field("media_url", \.mediaUrl)
    Field("media_url_https", \.mediaUrlHttps)
    Field("url", \.url)
    Field("display_url", \.displayUrl)
    Field("expanded_url", \.expandedUrl)
    Field("type", \.type)
    Field("sizes", \.sizes, mapping: MediaSizes.fields)
    Field("source_status_id", \.sourceStatusId)
    Field("source_status_id_str", \.sourceStatusIdStr)
  }
}

public struct MediaSizes: Codable, Equatable, Sendable {
  public var medium: MediaSize = MediaSize()
  public var small: MediaSize = MediaSize()
  public var thumb: MediaSize = MediaSize()
  public var large: MediaSize = MediaSize()

  public static let fields: Mapping<MediaSizes> = Mapping(MediaSizes()) {
    Field("medium", \.medium, mapping: MediaSize.fields)
    Field("small", \.small, mapping: MediaSize.fields)
    Field("thumb", \.thumb, mapping: MediaSize.fields)
    Field("large", \.large, mapping: MediaSize.fields)
  }
}

public struct MediaSize: Codable, Equatable, Sendable {
  public var w: Int = 0
  public var h: Int = 0
  public var resize: String = ""

  public static let fields: Mapping<MediaSize> = Mapping(MediaSize()) {
    Field("w", \.w)
    Field("h", \.h)
    Field("resize", \.resize)
  }
}
