import Foundation
import RestiveMapping
import RestiveStore
import Testing

/// Every later version must read this file, which format 1 wrote. Neither it nor these types may be changed.
struct FormatTests {
  struct Maker: Storable, Hashable {
    static let table: StoreTable<Maker> = StoreTable("makers")
    var id: Int
    var name: String
  }

  struct Tool: Storable, Equatable {
    enum Grade: String, Codable { case fine }

    struct Warranty: Codable, Equatable {
      var until: Date
      var backer: Maker?
      var covers: [Reference<Tool>]
    }

    static let table: StoreTable<Tool> = StoreTable<Tool>("tools") { Indexed("maker_name", \.maker.name) }
      .searching(Indexed("name", \.name))

    var id: Int = 1
    var name: String = "Säge"
    var isSharp: Bool = true
    var weight: Double = 1.5
    var price: Decimal = 12.25
    var made: Date = Date(timeIntervalSinceReferenceDate: 700_000_000.5)
    var code: Data = Data([1, 2])
    var grade: Grade = .fine
    var maker: Maker = Maker(id: 10, name: "Acme")
    var sellers: [Maker] = [Maker(id: 20, name: "Shop"), Maker(id: 10, name: "Acme")]
    var rival: Reference<Maker>?
    var warranty: Warranty = Warranty(
      until: Date(timeIntervalSinceReferenceDate: 1.5), backer: Maker(id: 20, name: "Shop"), covers: [Reference(id: 1)])
  }

  let sandbox: Sandbox

  init() throws {
    sandbox = try Sandbox()
    try sandbox.sql(Self.formatOne)
  }

  @Test func aFileOfFormatOneIsReadWithItsUnsentWrites() async throws {
    let store = try sandbox.open()
    let tool = try #require(try await store.fetch(Tool.filter(\.maker.name == "Acme").matching("sage")).first)

    #expect(tool == Tool(weight: 2, rival: tool.rival))
    #expect(try await store.find(#require(tool.rival))?.name == "Draft")
    #expect(try await store.read { try $0.staging.versions(of: 2, as: Tool.self).before } == Tool())
    #expect(try sandbox.sql("SELECT value FROM restive_values WHERE name = 'mark'") == ["7"])
    #expect(try sandbox.sql("PRAGMA user_version") == ["2"])
  }

  @Test func aFileOfFormatOneIsWrittenInTheSameSpelling() async throws {
    let store = try sandbox.open()
    try await store.write { try $0.staging.settle(1, as: Maker(id: 30, name: "Sent"), stamp: store.stamp()) }
    #expect(try await store.find(Tool.self, id: 1)?.rival == Reference(id: 30))

    try await store.write { _ = try $0.staging.discard(2) }
    let written = try await store.rowsWritten
    try await store.save(Tool())
    let notedTypes = try sandbox.sql("SELECT name FROM restive_values WHERE name GLOB 'keys of *'")
    #expect(try await store.rowsWritten == written + notedTypes.count)

    try await store.delete(Maker(id: 20, name: "Shop"))
    #expect(try await store.fetch(Tool.all).map { $0.sellers.count == 1 && $0.warranty.backer == nil } == [true])
  }

  @Test func itsSearchIndexIsBuiltAgainBeforeItAnswers() async throws {
    try sandbox.sql("UPDATE tools SET name = 'Piła 在北京'")
    let (store, widget) = (try sandbox.open(), try sandbox.open { $0.isReadOnly = true })
    await expectFailure(.needsMigration) { try await widget.ids(Tool.all.matching("pila")) }
    try await store.migrate(Tool.self)
    #expect(try await widget.ids(Tool.all.matching("pila 北京")) == [1])
  }

  @Test func aReadOnlyStoreDoesNotUpgradeIt() async throws {
    await expectFailure(.needsMigration) { try sandbox.open { $0.isReadOnly = true } }
    #expect(try sandbox.sql("PRAGMA user_version") == ["1"])
  }

  @Test func itsMarkOfAStaleTableStandsForEveryColumn() async throws {
    try sandbox.sql("UPDATE restive_tables SET is_stale = 1 WHERE id = 1; UPDATE makers SET name = 'New' WHERE id = 10")
    #expect(try await sandbox.open().ids(Tool.filter(\.maker.name == "New")) == [1])
  }

  private static let formatOne: String = """
    PRAGMA application_id = 1381192790;
    PRAGMA user_version = 1;
    CREATE TABLE restive_tables (
      id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE COLLATE NOCASE, version INTEGER NOT NULL,
      declaration TEXT NOT NULL, id_column TEXT NOT NULL, last_key INTEGER NOT NULL DEFAULT 0,
      derives INTEGER NOT NULL DEFAULT 0, is_stale INTEGER NOT NULL DEFAULT 0);
    INSERT INTO restive_tables VALUES(1,'tools',0,
      '{"identity":["id"],"indexes":["maker_name"],"search":["name"],"rules":[],"owns":[]}', 'id',0,1,0);
    INSERT INTO restive_tables VALUES(2,'makers',0,
      '{"identity":["id"],"indexes":[],"search":[],"rules":[],"owns":[]}', 'id',0,0,0);
    CREATE TABLE restive_relations (
      id INTEGER PRIMARY KEY, owner TEXT NOT NULL, name TEXT NOT NULL, target TEXT NOT NULL, kind TEXT NOT NULL,
      is_required INTEGER NOT NULL, on_delete TEXT, is_owning INTEGER NOT NULL);
    INSERT INTO restive_relations VALUES(1,'tools','maker','makers','to-one',1,NULL,0);
    INSERT INTO restive_relations VALUES(2,'tools','sellers','makers','to-many',0,NULL,0);
    INSERT INTO restive_relations VALUES(3,'tools','warranty','makers','embedded',0,NULL,0);
    INSERT INTO restive_relations VALUES(4,'tools','warranty','tools','embedded-reference',0,NULL,0);
    INSERT INTO restive_relations VALUES(5,'tools','rival','makers','reference',0,NULL,0);
    CREATE TABLE restive_links (
      relation INTEGER NOT NULL, target NOT NULL, owner INTEGER NOT NULL, position INTEGER NOT NULL,
      PRIMARY KEY (relation, target, owner, position)) WITHOUT ROWID;
    INSERT INTO restive_links VALUES(2,1,1,1);
    INSERT INTO restive_links VALUES(2,2,1,0);
    INSERT INTO restive_links VALUES(3,2,1,0);
    INSERT INTO restive_links VALUES(4,1,1,0);
    CREATE TABLE restive_changes (
      id INTEGER PRIMARY KEY AUTOINCREMENT, owner TEXT NOT NULL, key INTEGER NOT NULL, kind TEXT NOT NULL);
    INSERT INTO restive_changes VALUES(1,'makers',3,'create');
    INSERT INTO restive_changes VALUES(2,'tools',1,'update');
    CREATE TABLE restive_cells (
      owner TEXT NOT NULL, key INTEGER NOT NULL, change INTEGER NOT NULL, name TEXT NOT NULL COLLATE NOCASE, value,
      PRIMARY KEY (owner, key, change, name)) WITHOUT ROWID;
    INSERT INTO restive_cells VALUES('tools',1,0,'rival',NULL);
    INSERT INTO restive_cells VALUES('tools',1,0,'weight',1.5);
    INSERT INTO restive_cells VALUES('tools',1,2,'rival',X'726573746976652064726166742033');
    INSERT INTO restive_cells VALUES('tools',1,2,'weight',2.0);
    CREATE TABLE restive_validators (
      id INTEGER PRIMARY KEY, url TEXT NOT NULL, owner TEXT NOT NULL, etag TEXT, last_modified TEXT,
      keys TEXT NOT NULL, UNIQUE (url, owner));
    INSERT INTO restive_validators VALUES(1,'/tools','tools','e1',NULL,'[1]');
    CREATE TABLE restive_values (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
    INSERT INTO restive_values VALUES('mark','7');
    CREATE TABLE "tools" (
      restive_key INTEGER PRIMARY KEY, restive_draft INTEGER NOT NULL DEFAULT 0,
      restive_state INTEGER NOT NULL DEFAULT 0, "id", "maker_name", "name", "isSharp", "weight", "price", "made",
      "code", "grade", "maker", "sellers", "rival", "warranty");
    INSERT INTO tools
      VALUES(1,0,1,1,'Acme','Säge',1,2.0,'12.25',700000000.5,X'0102','fine',1,'[2,1]',X'726573746976652064726166742033',
      '{"until":1.5,"backer":{"$table":"makers","row":2},"covers":[{"$table":"tools","id":1}]}');
    CREATE VIRTUAL TABLE restive_search_1 USING fts5(c0, content = '', tokenize = 'unicode61 remove_diacritics 2');
    INSERT INTO restive_search_1 (rowid, c0) VALUES (1, 'Säge');
    CREATE TABLE "makers" (
      restive_key INTEGER PRIMARY KEY, restive_draft INTEGER NOT NULL DEFAULT 0,
      restive_state INTEGER NOT NULL DEFAULT 0, "id", "name");
    INSERT INTO makers VALUES(1,0,0,10,'Acme');
    INSERT INTO makers VALUES(2,0,0,20,'Shop');
    INSERT INTO makers VALUES(3,3,1,0,'Draft');
    CREATE INDEX restive_changes_by_row ON restive_changes (owner, key);
    CREATE INDEX restive_changes_by_kind ON restive_changes (kind, owner);
    CREATE INDEX restive_cells_by_name ON restive_cells (owner, name);
    CREATE UNIQUE INDEX restive_identity_1 ON "tools" ("id", restive_draft);
    CREATE INDEX restive_index_1_0 ON "tools" ("maker_name", "id", restive_draft);
    CREATE TRIGGER restive_search_1_insert AFTER INSERT ON "tools" BEGIN INSERT INTO restive_search_1 (rowid, c0)
      VALUES (new.restive_key, new."name"); END;
    CREATE TRIGGER restive_search_1_delete AFTER DELETE ON "tools" BEGIN INSERT INTO restive_search_1
      (restive_search_1, rowid, c0) VALUES ('delete', old.restive_key, old."name"); END;
    CREATE TRIGGER restive_search_1_update AFTER UPDATE ON "tools" WHEN (old.restive_key, old."name") IS NOT
      (new.restive_key, new."name")
    BEGIN INSERT INTO restive_search_1 (restive_search_1, rowid, c0) VALUES ('delete', old.restive_key, old."name");
      INSERT INTO restive_search_1 (rowid, c0) VALUES (new.restive_key, new."name"); END;
    CREATE UNIQUE INDEX restive_identity_2 ON "makers" ("id", restive_draft);
    """
}
