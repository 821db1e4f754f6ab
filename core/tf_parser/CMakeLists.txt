add_subdirectory(forms)

thaw_library(thaw_tf_parser FOLDERS ops USES thaw_tf_forms thaw_ir thaw_eval
             PRIVATE absl::flat_hash_map absl::flat_hash_set absl::strings)
thaw_gather_tables(thaw_tf_parser FILES ops/*.cc NAMESPACE thaw::tf HEADER core/tf_parser/translator.h
                   TYPE Translators SUFFIX Translators FUNCTION TranslatorTables)
