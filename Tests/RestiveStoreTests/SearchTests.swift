import Foundation
import RestiveStore
import Testing

struct SearchTests {
  struct Note: Storable {
    static let table: StoreTable<Note> = StoreTable<Note>("notes")
      .searching(Indexed("text", \.text), Indexed("value", \.value))
    var id: Int = 1
    var text: String
    var value: String?
  }

  private func finds(_ words: String, in text: String, prefixes: Bool = false) async throws -> Bool {
    let store = try ObjectStore.inMemory()
    try await store.save(Note(text: text))
    return try await store.count(Note.all.matching(words, prefixes: prefixes)) == 1
  }

  @Test(arguments: [
    ("Café", "cafe"), ("Cafe\u{301}", "CAFÉ"), ("Αθήνα", "αθηνα"), ("οδός", "ΟΔΟΣ"), ("Ёлка", "елка"), ("Łódź", "lodz"),
    ("København", "kobenhavn"), ("Ærø", "aero"), ("Đà Nẵng", "da nang"), ("Diyarbakır", "DİYARBAKIR"),
    ("Straße", "STRASSE"), ("كِتَاب", "كتاب"), ("أحمد", "احمـد"), ("שָׁלוֹם", "שלום"), ("ＡＢＣ１", "abc1"), ("ﬁn", "fin"),
    ("ｶﾞｲﾄﾞ", "ガイド"), ("서울".decomposedStringWithCanonicalMapping, "서울"),
  ])
  func caseAndAccentsPlayNoPart(text: String, words: String) async throws {
    #expect(try await finds(words, in: text))
    #expect(try await finds(text, in: words))
  }

  @Test(arguments: [
    ("明天下午在北京开会", "北京"), ("明天下午在北京开会", "京"), ("来週東京で会議があります", "会議"), ("新しいiPhoneを買う", "iphone"),
    ("新しいiPhoneを買う", "iPhoneを"), ("コーヒーを飲む", "コーヒー"), ("ฉันชอบกาแฟมาก", "กาแฟ"), ("ชอบ\u{200B}กาแฟ", "ชอบกาแฟ"),
    ("ที่นี่", "ที่"), ("第3章", "3"), ("Swift™ six", "swift"), ("party🥳time", "time"), ("co\u{AD}operate", "cooperate"),
  ])
  func wordsAreFoundWithoutSpacesAroundThem(text: String, words: String) async throws {
    #expect(try await finds(words, in: text))
    #expect(try await finds(words, in: text, prefixes: true))
  }

  @Test(arguments: [
    ("京北", "北京"), ("东北，京都", "北京"), ("がき", "かき"), ("काम", "कम"), ("ข้าว", "ขาว"), ("Αθήνα", "θην"), ("café", "caf"),
  ])
  func otherWordsAreNotFound(text: String, words: String) async throws {
    #expect(try await !finds(words, in: text))
  }

  @Test(
    arguments: [
      ("🎉", [1]), ("€", [1]), ("5€", [1]), ("5$", []), ("party 🎉", [1]), ("tax 🎉", []), ("🥳", []), ("❤", [3]),
      ("❤️", [3]), ("c++", [3]), ("c#", []), ("c", [2, 3]), ("?", [2]), ("%", []), ("-", []), ("\"", []),
      ("\u{301}", []),
      ("tax - return", [2]), ("tax &", []), ("", [1, 2, 3]),
    ] as [(String, [Int])])
  func aTermWithNoWordMustBeThere(words: String, ids: [Int]) async throws {
    let store = try ObjectStore.inMemory()
    try await store.save([
      Note(id: 1, text: "Party 🎉 for 5 €"), Note(id: 2, text: "Tax return C?"), Note(id: 3, text: "C++", value: "❤"),
    ])
    #expect(try await store.ids(Note.all.matching(words)) == ids)
  }

  @Test func aTransactionFindsItsOwnWritesAndForgetsThoseItUndoes() async throws {
    let store = try ObjectStore.inMemory()
    try await store.save((1...4500).map { Note(id: $0, text: "北京 \($0)") })
    await #expect(throws: Refusal.self) {
      try await store.transaction { transaction in
        for text in ["東京", "大阪"] { try transaction.save(Note(id: 2, text: text)) }
        #expect(try transaction.count(Note.all.matching("大阪")) == 1)
        #expect(try transaction.count(Note.all.matching("東")) == 0)
        throw Refusal()
      }
    }
    #expect(try await store.count(Note.all.matching("大阪")) == 0)
    #expect(try await store.delete(Note.filter(\.id > 2).matching("北京")) == 4498)
    #expect(try await store.ids(Note.all.matching("北京")) == [1, 2])
  }

  @Test func whatAnotherProgramWritesIsFound() async throws {
    let sandbox = try Sandbox()
    let store = try sandbox.open()
    try await store.save([Note(id: 1, text: "Łódź"), Note(id: 2, text: "Kraków")])
    let widget = try sandbox.open { $0.isReadOnly = true }
    #expect(try await widget.ids(Note.all.matching("lodz")) == [1])

    try sandbox.sql("UPDATE notes SET text = 'Gdańsk' WHERE id = 1; UPDATE notes SET text = 'Wrocław' WHERE id = 1")
    await expectFailure(.needsMigration) { try await widget.ids(Note.all.matching("lodz")) }
    #expect(try await store.ids(Note.all.matching("wroclaw")) == [1])
    for words in ["lodz", "gdansk"] { #expect(try await widget.ids(Note.all.matching(words)) == []) }
  }

  @Test func anIndexThatAnotherSystemBuiltIsBuiltAgain() async throws {
    let sandbox = try Sandbox()
    try await sandbox.open().save(Note(text: "Łódź"))
    try sandbox.sql(
      """
      UPDATE restive_tables SET declaration = json_set(declaration, '$.folding', 'other 1.0');
      INSERT INTO restive_search_1 (rowid, c0) VALUES (1, 'misfolded')
      """)
    #expect(try await sandbox.open { $0.isReadOnly = true }.ids(Note.all.matching("lodz")) == [1])
    #expect(try await sandbox.open().ids(Note.all.matching("misfolded")) == [])
    #expect(try await sandbox.open().ids(Note.all.matching("lodz")) == [1])
  }
}
