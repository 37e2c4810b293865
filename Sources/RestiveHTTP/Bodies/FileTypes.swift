/// The media types of common file extensions, the same on every platform.
package enum FileTypes {
  static let unknown: String = "application/octet-stream"

  private static let types: [String: String] = [
    "avif": "image/avif", "css": "text/css", "csv": "text/csv", "gif": "image/gif", "gz": "application/gzip",
    "heic": "image/heic", "htm": "text/html", "html": "text/html", "jpeg": "image/jpeg", "jpg": "image/jpeg",
    "js": "text/javascript", "json": "application/json", "m4a": "audio/mp4", "md": "text/markdown",
    "mov": "video/quicktime", "mp3": "audio/mpeg", "mp4": "video/mp4", "pdf": "application/pdf", "png": "image/png",
    "svg": "image/svg+xml", "tif": "image/tiff", "tiff": "image/tiff", "txt": "text/plain", "wav": "audio/wav",
    "webm": "video/webm", "webp": "image/webp", "xml": "application/xml", "zip": "application/zip",
  ]

  package static func mimeType(of fileName: String) -> String {
    fileName.lastIndex(of: ".").flatMap { types[fileName[$0...].dropFirst().lowercased()] } ?? unknown
  }
}
