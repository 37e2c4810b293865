import RestiveMapping

public struct Profile: Codable, Equatable, Sendable {
  public var id: Int = 0
  public var idStr: String = ""
  public var name: String = ""
  public var screenName: String = ""
  public var location: String = ""
  public var description: String = ""
  public var url: String?
  public var entities: ProfileEntities = ProfileEntities()
  public var protected: Bool = false
  public var followersCount: Int = 0
  public var friendsCount: Int = 0
  public var listedCount: Int = 0
  public var createdAt: String = ""
  public var favouritesCount: Int = 0
  public var utcOffset: Int?
  public var timeZone: String?
  public var geoEnabled: Bool = false
  public var verified: Bool = false
  public var statusesCount: Int = 0
  public var lang: String = ""
  public var contributorsEnabled: Bool = false
  public var isTranslator: Bool = false
  public var isTranslationEnabled: Bool = false
  public var profileBackgroundColor: String = ""
  public var profileBackgroundImageUrl: String = ""
  public var profileBackgroundImageUrlHttps: String = ""
  public var profileBackgroundTile: Bool = false
  public var profileImageUrl: String = ""
  public var profileImageUrlHttps: String = ""
  public var profileBannerUrl: String?
  public var profileLinkColor: String = ""
  public var profileSidebarBorderColor: String = ""
  public var profileSidebarFillColor: String = ""
  public var profileTextColor: String = ""
  public var profileUseBackgroundImage: Bool = false
  public var defaultProfile: Bool = false
  public var defaultProfileImage: Bool = false
  public var following: Bool = false
  public var followRequestSent: Bool = false
  public var notifications: Bool = false

  enum CodingKeys: String, CodingKey {
    case id, name, location, description, url, entities, protected, verified, lang, following, notifications
    case idStr = "id_str"
    case screenName = "screen_name"
    case followersCount = "followers_count"
    case friendsCount = "friends_count"
    case listedCount = "listed_count"
    case createdAt = "created_at"
    case favouritesCount = "favourites_count"
    case utcOffset = "utc_offset"
    case timeZone = "time_zone"
    case geoEnabled = "geo_enabled"
    case statusesCount = "statuses_count"
    case contributorsEnabled = "contributors_enabled"
    case isTranslator = "is_translator"
    case isTranslationEnabled = "is_translation_enabled"
    case profileBackgroundColor = "profile_background_color"
    case profileBackgroundImageUrl = "profile_background_image_url"
    case profileBackgroundImageUrlHttps = "profile_background_image_url_https"
    case profileBackgroundTile = "profile_background_tile"
    case profileImageUrl = "profile_image_url"
    case profileImageUrlHttps = "profile_image_url_https"
    case profileBannerUrl = "profile_banner_url"
    case profileLinkColor = "profile_link_color"
    case profileSidebarBorderColor = "profile_sidebar_border_color"
    case profileSidebarFillColor = "profile_sidebar_fill_color"
    case profileTextColor = "profile_text_color"
    case profileUseBackgroundImage = "profile_use_background_image"
    case defaultProfile = "default_profile"
    case defaultProfileImage = "default_profile_image"
    case followRequestSent = "follow_request_sent"
  }

  public static let fields: Mapping<Profile> = Mapping(Profile()) {
    Field("id", \.id)
    Field("id_str", \.idStr)
    Field("name", \.name)
    Field("screen_name", \.screenName)
    Field("location", \.location)
    Field("description", \.description)
    Field("url", \.url)
    Field("entities", \.entities, mapping: ProfileEntities.fields)
    Field("protected", \.protected)
    Field("followers_count", \.followersCount)
    Field("friends_count", \.friendsCount)
    Field("listed_count", \.listedCount)
    Field("created_at", \.createdAt)
    Field("favourites_count", \.favouritesCount)
    Field("utc_offset", \.utcOffset)
    Field("time_zone", \.timeZone)
    Field("geo_enabled", \.geoEnabled)
    Field("verified", \.verified)
    Field("statuses_count", \.statusesCount)
    Field("lang", \.lang)
    Field("contributors_enabled", \.contributorsEnabled)
    Field("is_translator", \.isTranslator)
    Field("is_translation_enabled", \.isTranslationEnabled)
    Field("profile_background_color", \.profileBackgroundColor)
    Field("profile_background_image_url", \.profileBackgroundImageUrl)
    Field("profile_background_image_url_https", \.profileBackgroundImageUrlHttps)
    Field("profile_background_tile", \.profileBackgroundTile)
    Field("profile_image_url", \.profileImageUrl)
    Field("profile_image_url_https", \.profileImageUrlHttps)
    Field("profile_banner_url", \.profileBannerUrl)
    Field("profile_link_color", \.profileLinkColor)
    Field("profile_sidebar_border_color", \.profileSidebarBorderColor)
    Field("profile_sidebar_fill_color", \.profileSidebarFillColor)
    Field("profile_text_color", \.profileTextColor)
    Field("profile_use_background_image", \.profileUseBackgroundImage)
    Field("default_profile", \.defaultProfile)
    Field("default_profile_image", \.defaultProfileImage)
    Field("following", \.following)
    Field("follow_request_sent", \.followRequestSent)
    Field("notifications", \.notifications)
  }
}

public struct ProfileEntities: Codable, Equatable, Sendable {
  public var url: Links?
  public var description: Links = Links()

  public static let fields: Mapping<ProfileEntities> = Mapping(ProfileEntities()) {
    Field("url", \.url, mapping: Links.fields)
    Field("description", \.description, mapping: Links.fields)
  }
}

public struct Links: Codable, Equatable, Sendable {
  public var urls: [Link] = []

  public static let fields: Mapping<Links> = Mapping(Links()) {
    Field("urls", \.urls, mapping: Link.fields)
  }
}

public struct Link: Codable, Equatable, Sendable {
  public var url: String = ""
  public var expandedUrl: String = ""
  public var displayUrl: String = ""
  public var indices: [Int] = []

  enum CodingKeys: String, CodingKey {
    case url, indices
    case expandedUrl = "expanded_url"
    case displayUrl = "display_url"
  }

  public static let fields: Mapping<Link> = Mapping(Link()) {
    Field("url", \.url)
    Field("expanded_url", \.expandedUrl)
    Field("display_url", \.displayUrl)
    Field("indices", \.indices)
  }
}
