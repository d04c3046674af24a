about: "Those pairs as clusters, which `calibration.clusters` can use once they are ingested as an item attribute."
key: [item]
columns:
  item: {type: text, about: "The item."}
  cluster: {type: text, about: "The first of its cluster's items."}
  size: {type: integer, about: "The cluster's items. 1 where it depends on no other."}
