import Foundation

extension ObjectCall {
  /// Lets a 201 that has only a `Location` read as if its body gave the new object's id.
  ///
  /// Any other answer comes back as it is, and so does one whose `Location` does not surely hold the id.
  func takingID(fromLocationOf arrival: Arrival, for target: (some Sendable)?) async throws -> Arrival {
    let response = arrival.response
    guard response.status == 201, response.request.method == .post, CreatedLocation.saysNothing(response.body),
      let object = target.flatMap({ $0 as? any Mappable }), let location = CreatedLocation(arrival)
    else { return arrival }
    let found = try await MappingExecutor.run {
      try ReferenceReader.withoutStore { [try location.context(for: object, following: $0)] }
    }
    var context = found?[0]
    if found == nil, pipeline.store != nil {
      context = try await readStore { try location.context(for: object, following: ReferenceReader($0)) }
    }
    return context.map { Arrival(response: response, context: $0, ticket: arrival.ticket, stamp: arrival.stamp) }
      ?? arrival
  }
}

/// The URL that a server gives for an object that it has created.
///
/// No part of it is taken for the id by its looks. A part is the id only if the object, given that id, has this very
/// URL by its own route, and would not have it otherwise.
private struct CreatedLocation: Sendable {
  private let url: AbsoluteURL
  private let arrival: Arrival

  init?(_ arrival: Arrival) {
    let values = arrival.response.headers.values(for: "Location")
    guard values.count == 1, let url = try? AbsoluteURL(values[0], relativeTo: arrival.response.location) else {
      return nil
    }
    self.url = url
    self.arrival = arrival
  }

  /// Some frameworks send the name of the status where the app gave no body.
  static func saysNothing(_ body: Data) -> Bool {
    body.count < 16
      && ["", "{}", "null", "Created"].contains(String(decoding: body.filter { !$0.isJSONSpace }, as: UTF8.self))
  }

  /// The context that reads the id onto `draft`; `nil` if the URL does not surely hold it.
  func context<Model: Mappable>(for draft: Model, following references: ReferenceReader) throws -> ReadingContext? {
    let context = arrival.context
    let routes = [HTTPMethod.get, .patch, .put, .delete].compactMap {
      try? context.api.route(for: .model(Model.self, relationship: nil), $0)
    }
    guard let route = routes.first else { return nil }
    let matcher = URLMatcher(route.pattern, base: context.client.base)
    guard let inPath = matcher.match(url),
      let arguments = matcher.match(url, includingQuery: true)?.filter({ route.pattern.keys.contains($0.key) }),
      // A route such as "tickets/pending" has the better claim to a URL that "tickets/:id" matches too.
      !context.patterns.routes.matches(url).contains(where: { $0.element.pattern.keys.count < inPath.count })
    else { return nil }

    func isHere(_ object: Model) throws -> Bool {
      do {
        return try route.template.fill(from: object, following: references, by: context.api.defaults).values.allSatisfy
        { key, value in
          guard let own = value.string, let given = arguments[key] else { return false }
          return own == given || UUID(uuidString: own).map { $0 == UUID(uuidString: given) } == true
        }
      } catch is RouteError {
        return false
      }
    }
    let mapping = context.mapping(of: Model.self, in: arrival.response)
    let texts = try isHere(draft) ? [arguments["id"]].compactMap(\.self) : Array(arguments.values)
    for id in texts.flatMap({ [JSONValue($0), Int64($0).map { JSONValue($0) }] }).compactMap(\.self) {
      let body = context.object(withID: id, by: mapping)
      if let object = apply(body, to: draft, by: mapping), try isHere(object) {
        return try context.reading(body, by: mapping)
      }
    }
    return nil
  }

  /// `nil` if the id does not fit, or if the mapping resets the properties that a body leaves out.
  private func apply<Model>(_ body: JSONValue, to draft: Model, by mapping: Mapping<Model>) -> Model? {
    let api = arrival.context.api
    var options = MappingOptions()
    options.readerPool = api.readers
    func sent(_ object: Model) -> JSONValue? {
      try? mapping.encode(object, for: .sending, defaults: api.defaults).merging(body)
    }
    guard let object = try? mapping.decode(body.serialized(), onto: draft, options: options),
      sent(object) == sent(draft)
    else { return nil }
    return object
  }
}
