import Foundation
import RestiveMapping
import Testing

@Suite struct ErrorTests {
  @Test(arguments: Crate.mappings()) func errorsNameThePlaceAndWhatWasExpectedAndFound(mapping: Mapping<Crate>) {
    let text = #"{"items":[{"id":1,"label":"","keepers":[]},{"id":2,"label":"","keepers":[],"owner":{"id":"ann"}}]}"#
    expectFailure(.typeMismatch, at: "items[1].owner.id", saying: "a whole number", #"the text "ann""#) {
      try mapping.list.decode(text, at: "items")
    }
    expectFailure(.typeMismatch, at: "", saying: "an object for Crate", "a list") { try mapping.decode("[]") }
  }

  @Test func aMissingKeyPointsToItsLookalike() {
    struct Post: Codable { var createdAt: Int }
    expectFailure(.missingKey, at: "[0].createdAt", saying: #"There is "created_at""#) {
      try read(#"[{"created_at":1}]"#, as: [Post].self)
    }
  }

  @Test func secretsAreNotQuoted() {
    enum Kind: String, Codable { case known }
    let errors = [
      expectFailure(nil) { try read(#"{"access_token":"hunter2"}"#, as: [String: Int].self) },
      expectFailure(nil) { try read(#"{"password":"hunter2"}"#, as: [String: Kind].self) },
    ]
    #expect(errors.allSatisfy { !String(reflecting: $0).contains("hunter2") && $0?.underlying == nil })
  }

  @Test func oneRuleTellsSecretsByTheirNames() {
    let secret = """
      Authorization Proxy-Authorization Set-Cookie X-API-Key APIkey SSHKey privatekey accessToken csrftoken tokens \
      client_secret password2 passcode pwd JSESSIONID PHPSESSID X-Amz-Signature jwt credentials idempotency_secret_key
      """
    let plain = "author X-Author monkey keyboard bypass passenger secretary Idempotency-Key idempotencyToken größe"
    for (names, isSecret) in [(secret, true), (plain, false)] {
      for name in names.split(separator: " ") {
        let error = expectFailure(nil) { try read(#"{"\#(name)":["hunter2"]}"#, as: [String: [Int]].self) }
        #expect(SecretName.matches(String(name)) == isSecret, "\(name)")
        #expect(error?.description.contains("hunter2") == !isSecret, "\(name)")
      }
    }
  }

  @Test func aValidatorAcceptsAltersSkipsOrThrows() throws {
    let mapping = Mapping(Box(value: "blank")) {
      Field("value", \.value) { text in
        if text == "bad" { throw Refusal() }
        if text == "alter" { text = "altered" }
        return text != "skip"
      }
    }
    let values = try mapping.list.decode(#"[{"value":"ok"},{"value":"alter"},{"value":"skip"}]"#).map(\.value)
    #expect(values == ["ok", "altered", "blank"])
    let error = expectFailure(.invalidValue, at: "[0].value") { try mapping.list.decode(#"[{"value":"bad"}]"#) }
    #expect(error?.underlying is Refusal)
  }

  @Test(arguments: Box.mappings(blank: 0)) func aWholeModelCanBeValidated(mapping: Mapping<Box<Int>>) throws {
    let checked = mapping.validating { if $0.value < 0 { throw Refusal() } else { $0.value += 1 } }
    #expect(try checked.decode(#"{"value":1}"#).value == 2)
    expectFailure(.invalidValue, at: "[1]") { try checked.list.decode(#"[{"value":1},{"value":-1}]"#) }
  }

  @Test func mistakesInAMappingAreNamedInBothDirections() {
    let mappings: [(Mapping<Box<Int>>, String)] = [
      (.codable { Field(property: "vlaue").readOnly() }, "vlaue"),
      (.codable { [Field(property: "value"), Field(property: "value")] }, "two fields"),
      (.codable { Field("value", \.value) }, "Codable key"),
      (.codable { Field(property: "value", using: .epochSeconds) }, "another type"),
      (Mapping(Box(value: 0)) { Field(property: "value") }, "key path"),
    ]
    for (mapping, words) in mappings {
      expectFailure(.invalidMapping, saying: words) { try mapping.decode(#"{"value":1}"#) }
      expectFailure(.invalidMapping, saying: words) { try mapping.encode(Box(value: 1)) }
    }
    expectFailure(.invalidMapping, saying: "vlaue") {
      try Mapping<Box<Int>>.codable { Field("n", property: "vlaue") }.decode(#"{"n":1}"#)
    }
  }

  @Test func handWrittenInitializersGetDecodingErrors() throws {
    struct Probe: Decodable {
      var seen: [String] = []
      init(from decoder: any Decoder) throws {
        let keys = try decoder.container(keyedBy: AnyCodingKey.self)
        for name in ["gone", "null", "list"] {
          do {
            _ = try keys.decode(Int.self, forKey: AnyCodingKey(stringValue: name))
          } catch DecodingError.keyNotFound(let key, _) {
            seen.append("no \(key.stringValue)")
          } catch DecodingError.valueNotFound {
            seen.append("null")
          } catch DecodingError.typeMismatch(_, let context) {
            seen.append(context.codingPath.map(\.stringValue).joined(separator: "/"))
          }
        }
      }
    }
    #expect(try read(#"[{"null":null,"list":[]}]"#, as: [Probe].self)[0].seen == ["no gone", "null", "0/list"])
  }
}

@Suite struct ToleranceTests {
  struct Line: Codable, Equatable { var id = 0, qty = 0 }
  static let mappings: [Mapping<Line>] = [.codable(), Mapping(Line()) { [Field(\.id), Field(\.qty)] }]

  let text = #"{"lines":[{"id":1,"qty":2},{"id":2,"qty":"lots"},{"id":3,"qty":5}]}"#
  let events = Locked<[String]>([])

  func options(tolerant: Bool) -> MappingOptions {
    MappingOptions(isTolerant: tolerant) { [events] event in
      let place = (event.error as? MappingError).map { " at \($0.path)" } ?? ""
      events.withLock { $0.append("\(event.kind) \(event.path)\(place)") }
    }
  }

  @Test(arguments: mappings) func strictModeFailsAtTheBadElement(mapping: Mapping<Line>) {
    expectFailure(.typeMismatch, at: "lines[1].qty") {
      try mapping.list.decode(text, at: "lines", options: options(tolerant: false))
    }
    #expect(events.withLock { $0.last } == "finished  at lines[1].qty")
  }

  @Test(arguments: mappings) func tolerantModeSkipsAndReports(mapping: Mapping<Line>) throws {
    #expect(try mapping.list.decode(text, at: "lines", options: options(tolerant: true)).map(\.id) == [1, 3])
    #expect(
      events.withLock { $0 } == [
        "started ", "foundKeyPath lines", "mappedObject lines[0]", "skippedElement lines[1] at lines[1].qty",
        "mappedObject lines[2]", "finished ",
      ])
  }

  @Test func aMissedKeyPathIsReported() {
    expectFailure(.missingKey) { try Self.mappings[0].decode(text, at: "rows", options: options(tolerant: true)) }
    #expect(events.withLock { $0.contains("missedKeyPath rows") })
  }

  @Test func theInnermostListSkipsAndReportsOnce() throws {
    struct Shelf: Codable, Equatable { var id: Int, sizes: [Int] }
    let merged = try Mapping<Box<Shelf>>.codable().decode(
      #"{"value":{"id":2,"sizes":[1,"x"]}}"#, onto: Box(value: Shelf(id: 1, sizes: [])),
      options: options(tolerant: true))
    #expect(merged.value == Shelf(id: 2, sizes: [1]))
    #expect(events.withLock { $0.count { $0.hasPrefix("skipped") } } == 1)
  }

  @Test func aFaultyMappingIsNotTolerated() {
    let mapping = Mapping<Line>.codable { Field(property: "nope") }
    expectFailure(.invalidMapping) { try mapping.list.decode(text, at: "lines", options: options(tolerant: true)) }
  }

  @Test func aLongListIsGivenUpWhenItsTaskIsCancelled() async {
    let text = JSONValue((0..<1000).map { ["id": JSONValue($0), "qty": 1] }).description
    let task = Task {
      withUnsafeCurrentTask { $0?.cancel() }
      var options = MappingOptions(isTolerant: true)
      options.stopsWhenCancelled = true
      return try await MappingExecutor.run { [options] in try Self.mappings[0].list.decode(text, options: options) }
    }
    await #expect(throws: CancellationError.self) { try await task.value }
  }
}
