find_package(nlohmann_json REQUIRED)
sennit_part(tuning SOURCES system.cc table.cc table_file.cc table_json.cc USES sennit_collectives sennit_detect)
target_link_libraries(sennit_tuning PRIVATE nlohmann_json::nlohmann_json)
# It runs once, and the JSON library's templates are slow to optimise or to instrument.
target_compile_options(sennit_tuning PRIVATE $<IF:$<CONFIG:Sanitize>,-O0,-O1>)
